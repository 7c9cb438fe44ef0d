#include "parsers/opennebula/onehost.hpp"

#include <fmt/format.h>

#include <pugixml.hpp>

#include "base/id_list.hpp"

namespace sliceprobe {
namespace {

constexpr int max_depth = 64;

struct DepthCheck : pugi::xml_tree_walker {
    bool for_each(pugi::xml_node& /*node*/) override { return depth() < max_depth; }
};

// The document keeps pointing into the file's text.
pugi::xml_node load(pugi::xml_document& document, File& file, std::string_view root,
                    std::string_view command) {
    const auto result = document.load_buffer_inplace(file.text.data(), file.text.size());
    DepthCheck check;
    if (!document.traverse(check)) {
        throw Error(file.place(), fmt::format("XML nested deeper than the limit of {} levels", max_depth));
    }
    if (!result) {
        throw Error(file.place(), fmt::format("malformed or truncated XML at byte {}: {}", result.offset,
                                              result.description()));
    }
    const auto element = document.document_element();
    if (element.name() != root) {
        throw Error(file.place(), element.name(),
                    fmt::format("the wrong kind of document; '{}' prints a {}", command, root));
    }
    if (!element.next_sibling().empty()) throw Error(file.place(), "holds more than one document");
    return element;
}

// Of an attribute that was reported twice, oned uses the first, as this does.
std::string_view text_at(pugi::xml_node node, const char* path) {
    return trim(node.first_element_by_path(path).text().get());
}

std::uint64_t number_at(pugi::xml_node node, const char* path, const std::string& where) {
    return parse_unsigned(text_at(node, path), {where, 0, path}, beyond_any_memory.kib());
}

// Figures that reservations and oned's own arithmetic can take below zero, and that a new host lacks.
std::uint64_t amount_at(pugi::xml_node node, const char* path, const std::string& where) {
    const auto text = text_at(node, path);
    return text.empty() ? 0 : std::max<std::int64_t>(0, parse_signed(text, {where, 0, path}));
}

std::vector<OnedThread> parse_threads(std::string_view list, const Place& place) {
    std::vector<OnedThread> threads;
    while (!list.empty()) {
        auto owner = trim(take_until(list, ','));
        const auto cpu = static_cast<unsigned>(parse_unsigned(take_until(owner, ':'), place, CpuSet::max_id));
        threads.push_back({cpu, owner.empty() ? OnedThread::free : parse_signed(owner, place)});
        if (threads.back().owner < OnedThread::reserved) throw Error(place, owner, "not an owner");
    }
    return threads;
}

OnedNode parse_node(pugi::xml_node element, const std::string& where) {
    OnedNode node{.id = static_cast<unsigned>(
                      parse_unsigned(text_at(element, "NODE_ID"), {where, 0, "NODE_ID"}, NodeSet::max_id)),
                  .total = Bytes::from_kib(amount_at(element, "MEMORY/TOTAL", where)),
                  .allocated = Bytes::from_kib(amount_at(element, "MEMORY/USAGE", where))};
    for (const auto core : element.children("CORE")) {
        node.cores.push_back(parse_threads(text_at(core, "CPUS"), {where, 0, "CORE/CPUS"}));
    }
    return node;
}

OnedHost parse_host(pugi::xml_node element, const File& file) {
    OnedHost host;
    host.name = text_at(element, "NAME");
    const auto where = fmt::format("{}: host {}", file.path, host.name);
    host.id = number_at(element, "ID", where);
    host.slice = text_at(element, "TEMPLATE/CGROUP_SLICE");
    host.status = text_at(element, "TEMPLATE/CGROUP_STATUS");
    host.isolcpus = typed_list<CpuSet>(text_at(element, "TEMPLATE/ISOLCPUS"), {where, 0, "ISOLCPUS"});
    host.allowed =
        typed_list<CpuSet>(text_at(element, "TEMPLATE/CGROUP_ALLOWED"), {where, 0, "CGROUP_ALLOWED"});
    host.reserved_cpu = text_at(element, "TEMPLATE/RESERVED_CPU");
    host.reserved_memory = text_at(element, "TEMPLATE/RESERVED_MEM");

    const auto share = element.child("HOST_SHARE");
    if (share.empty()) throw Error({where}, "has no HOST_SHARE");
    host.total_cpu = amount_at(share, "TOTAL_CPU", where);
    host.max_cpu = amount_at(share, "MAX_CPU", where);
    host.allocated_cpu = amount_at(share, "CPU_USAGE", where);
    host.total_memory = Bytes::from_kib(amount_at(share, "TOTAL_MEM", where));
    host.allocated_memory = Bytes::from_kib(amount_at(share, "MEM_USAGE", where));
    for (const auto node : share.child("NUMA_NODES").children("NODE"))
        host.nodes.push_back(parse_node(node, where));
    return host;
}

}  // namespace

OnedHost parse_host_xml(File file) {
    pugi::xml_document document;
    return parse_host(load(document, file, "HOST", "onehost show -x"), file);
}

HostList parse_host_list(File file) {
    pugi::xml_document document;
    HostList pool;
    for (const auto element : load(document, file, "HOST_POOL", "onehost list -x").children("HOST")) {
        try {
            pool.hosts.push_back(parse_host(element, file));
        } catch (const Error& error) {
            pool.unreadable.push_back({!text_at(element, "TEMPLATE/CGROUP_SLICE").empty(), error.what()});
        }
    }
    return pool;
}

}  // namespace sliceprobe
