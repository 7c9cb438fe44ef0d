#include "parsers/opennebula/onehost.hpp"

#include <fmt/format.h>

#include "base/id_list.hpp"
#include "parsers/opennebula/confirmation.hpp"
#include "parsers/xml.hpp"

namespace sliceprobe {
namespace {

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
    constexpr std::string_view offline_state = "8";
    host.offline = text_at(element, "STATE") == offline_state;
    host.cluster = static_cast<std::int64_t>(amount_at(element, "CLUSTER_ID", where));
    host.driver = text_at(element, "IM_MAD");
    host.version = text_at(element, "TEMPLATE/SLICEPROBE_VERSION");
    host.confirmed = text_at(element, "TEMPLATE/SLICEPROBE_CONFIRMED");
    if (const auto token = text_at(element, "TEMPLATE/SLICEPROBE_TOKEN"); is_token(token)) host.token = token;
    if (const auto time = amount_at(element, "TEMPLATE/SLICEPROBE_TIME", where); time != 0) {
        host.reported = std::chrono::sys_seconds(std::chrono::seconds(time));
    }
    if (const auto mems = text_at(element, "TEMPLATE/CGROUP_MEMS"); !mems.empty()) {
        host.mems = typed_list<NodeSet>(mems, {where, 0, "CGROUP_MEMS"});
    }
    host.slice = text_at(element, "TEMPLATE/CGROUP_SLICE");
    host.status = text_at(element, "TEMPLATE/CGROUP_STATUS");
    host.isolcpus = typed_list<CpuSet>(text_at(element, "TEMPLATE/ISOLCPUS"), {where, 0, "ISOLCPUS"});
    host.allowed =
        typed_list<CpuSet>(text_at(element, "TEMPLATE/CGROUP_ALLOWED"), {where, 0, "CGROUP_ALLOWED"});
    host.reserved_cpu = text_at(element, "TEMPLATE/RESERVED_CPU");
    host.reserved_memory = text_at(element, "TEMPLATE/RESERVED_MEM");

    const auto share = element.child("HOST_SHARE");
    if (share.empty()) throw Error({where}, "has no HOST_SHARE");
    host.running_vms =
        std::distance(element.child("VMS").children("ID").begin(), element.child("VMS").children("ID").end());
    host.total_cpu = amount_at(share, "TOTAL_CPU", where);
    host.max_cpu = amount_at(share, "MAX_CPU", where);
    host.allocated_cpu = amount_at(share, "CPU_USAGE", where);
    host.total_memory = Bytes::from_kib(amount_at(share, "TOTAL_MEM", where));
    host.allocated_memory = Bytes::from_kib(amount_at(share, "MEM_USAGE", where));
    for (const auto node : share.child("NUMA_NODES").children("NODE")) {
        host.nodes.push_back(parse_node(node, where));
        for (const auto pool : node.children("HUGEPAGE"))
            host.allocated_hugepages +=
                Bytes::from_kib(amount_at(pool, "SIZE", where)) * amount_at(pool, "USAGE", where);
    }
    return host;
}

}  // namespace

OnedHost parse_host_xml(File file) {
    pugi::xml_document document;
    return parse_host(load_xml(document, file, {"HOST", "onehost show -x"}), file);
}

HostList parse_host_list(File file) {
    HostList pool;
    for_each_xml_child(file, {"HOST_POOL", "onehost list -x"}, [&](pugi::xml_node element) {
        if (std::string_view(element.name()) != "HOST") return;
        try {
            pool.hosts.push_back(parse_host(element, file));
        } catch (const Error& error) {
            pool.unreadable.push_back({!text_at(element, "TEMPLATE/CGROUP_SLICE").empty(), error.what()});
        }
    });
    return pool;
}

std::vector<OnedVm> parse_vm_list(File file) {
    std::vector<OnedVm> vms;
    for_each_xml_child(file, {"VM_POOL", "onevm list -x"}, [&](pugi::xml_node element) {
        // Active, suspended and powered off: the states in which a VM keeps its place on a host.
        const auto state = text_at(element, "STATE");
        const auto history = element.child("HISTORY_RECORDS").last_child();
        if ((state != "3" && state != "5" && state != "8") || history.empty()) return;
        const auto where = fmt::format("{}: VM {}", file.path, text_at(element, "ID"));
        OnedVm vm{static_cast<std::int64_t>(number_at(element, "ID", where)),
                  number_at(history, "HID", where)};
        for (const auto node : element.child("TEMPLATE").children("NUMA_NODE")) {
            vm.cpus = vm.cpus | typed_list<CpuSet>(text_at(node, "CPUS"), {where, 0, "NUMA_NODE/CPUS"});
            const auto memory = text_at(node, "MEMORY_NODE_ID");
            const auto home = memory.empty() ? text_at(node, "NODE_ID") : memory;
            if (home != "-1")
                vm.memory_nodes = vm.memory_nodes | typed_list<NodeSet>(home, {where, 0, "NUMA_NODE"});
        }
        if (!vm.cpus.empty() || !vm.memory_nodes.empty()) vms.push_back(std::move(vm));
    });
    return vms;
}

std::vector<OnedCluster> parse_cluster_list(File file) {
    std::vector<OnedCluster> clusters;
    for_each_xml_child(file, {"CLUSTER_POOL", "onecluster list -x"}, [&](pugi::xml_node element) {
        clusters.push_back({static_cast<std::int64_t>(number_at(element, "ID", file.path)),
                            std::string(text_at(element, "TEMPLATE/RESERVED_CPU")),
                            std::string(text_at(element, "TEMPLATE/RESERVED_MEM"))});
    });
    return clusters;
}

}  // namespace sliceprobe
