#include "parsers/opennebula/onehost.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "base/id_list.hpp"
#include "parsers/xml.hpp"

namespace sliceprobe {
namespace {

// As oned reads a number that a person typed: `12x` is 12, and `x12` is none.
template <class Number>
std::optional<Number> leading_number(std::string_view text) {
    Number number{};
    const bool read = std::from_chars(text.begin(), text.end(), number).ec == std::errc{};
    return read ? std::optional(number) : std::nullopt;
}

/// An element of one of oned's documents. Each method takes a path below it.
struct Element {
    pugi::xml_node node;
    std::string_view where;  ///< For messages.

    Element at(pugi::xml_node other) const { return {other, where}; }
    Element child(const char* name) const { return at(node.child(name)); }
    Place place(const char* path) const { return {where, 0, path}; }
    std::string text(const char* path) const { return std::string(text_at(node, path)); }
    bool has(const char* path) const { return !text_at(node, path).empty(); }
    /// An attribute that is there and empty differs from one that is absent.
    std::optional<std::string> if_there(const char* name) const {
        return node.child(name).empty() ? std::nullopt : std::optional(text(name));
    }

    std::uint64_t number(const char* path, std::uint64_t most = beyond_any_memory.kib()) const {
        return parse_unsigned(text_at(node, path), place(path), most);
    }
    /// For figures that reservations and oned's own arithmetic can take below zero, and that a new host
    /// lacks.
    std::int64_t signed_number(const char* path) const {
        constexpr auto bound = static_cast<std::int64_t>(beyond_any_memory.kib());
        return has(path) ? std::clamp(parse_signed(text_at(node, path), place(path)), -bound, bound) : 0;
    }
    std::uint64_t amount(const char* path) const { return std::max<std::int64_t>(0, signed_number(path)); }
    Bytes kib(const char* path) const { return Bytes::from_kib(amount(path)); }
    std::optional<std::chrono::sys_seconds> time(const char* path) const {
        const std::chrono::seconds seconds(amount(path));
        return seconds.count() == 0 ? std::nullopt : std::optional(std::chrono::sys_seconds(seconds));
    }
    CpuSet cpus(const char* path) const { return typed_list<CpuSet>(text_at(node, path), place(path)); }
    /// Never throws. A VM's owner writes its template, and no value there may keep other VMs from being read.
    template <class Number = unsigned>
    std::optional<Number> typed(const char* path) const {
        return leading_number<Number>(text_at(node, path));
    }
};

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

OnedNode parse_node(const Element& element) {
    OnedNode node{static_cast<unsigned>(element.number("NODE_ID", NodeSet::max_id)),
                  element.signed_number("MEMORY/TOTAL"), element.signed_number("MEMORY/USAGE")};
    for (const auto core : element.node.children("CORE")) {
        node.cores.push_back(parse_threads(text_at(core, "CPUS"), element.place("CORE/CPUS")));
        if (text_at(core, "DEDICATED") != "YES") continue;
        for (const auto& thread : node.cores.back()) node.dedicated.insert(thread.cpu);
    }
    for (const auto each : element.node.children("HUGEPAGE")) {
        const Element pool = element.at(each);
        node.pools.push_back({pool.kib("SIZE"), pool.amount("PAGES"), pool.amount("USAGE")});
    }
    return node;
}

HostState parse_state(std::string_view text) {
    // The states 1 and 5 to 7 are those of a host that is just being monitored.
    using enum HostState;
    constexpr std::array states{init, monitored, monitored, error, disabled, error, init, disabled, offline};
    const auto number = leading_number<std::size_t>(text).value_or(states.size());
    return number < states.size() ? states.at(number) : unknown;
}

// oned reads each item of a list of CPUs as far as it is a number.
CpuSet cpus_as_oned_reads(std::string_view list) {
    CpuSet cpus;
    while (!list.empty()) {
        const auto cpu = leading_number<unsigned>(trim(take_until(list, ',')));
        if (cpu && *cpu <= CpuSet::max_id) cpus.insert(*cpu);
    }
    return cpus;
}

// Anyone may write anything there, and oned takes it.
void parse_isolcpus(std::string_view text, OnedHost& host) {
    host.listed = cpus_as_oned_reads(text);
    try {
        host.isolcpus = typed_list<CpuSet>(text, {"ISOLCPUS"});
    } catch (const Error& error) {
        host.isolcpus = host.listed;
        host.isolcpus_fault = error.what();
    }
}

ReportedRoom parse_room(const Element& attributes) {
    ReportedRoom room;
    if (attributes.has("CGROUP_MEMORY_ROOM")) room.host = attributes.kib("CGROUP_MEMORY_ROOM");
    if (attributes.has("CGROUP_GUEST_ROOM")) room.for_guests = attributes.kib("CGROUP_GUEST_ROOM");
    const Place place = attributes.place("CGROUP_NODE_ROOM");
    for (auto rest = text_at(attributes.node, "CGROUP_NODE_ROOM"); !rest.empty();) {
        auto size = take_until(rest, ',');
        const auto node =
            static_cast<unsigned>(parse_unsigned(take_until(size, ':'), place, NodeSet::max_id));
        room.nodes[node] = Bytes::from_kib(parse_unsigned(size, place));
    }
    return room;
}

// Only `status` reads these, so no value here may keep `sync` from the host.
void parse_use(pugi::xml_node attributes, OnedHost& host) {
    if (const auto kib = leading_number<std::uint64_t>(text_at(attributes, "CGROUP_MEMORY_HELD")))
        host.held = Bytes::from_kib(std::min(*kib, beyond_any_memory.kib()));
    host.hook = text_at(attributes, "CGROUP_HOOK");
    host.harm = text_at(attributes, "CGROUP_HARM");
    for (auto rest = text_at(attributes, "CGROUP_VMS"); !rest.empty();) {
        if (const auto id = leading_number<std::int64_t>(take_until(rest, ',')))
            host.running_vm_ids.insert(*id);
    }
    for (auto rest = text_at(attributes, "CGROUP_REFUSED"); !rest.empty();) {
        auto reason = take_until(rest, '|');
        const auto vm = leading_number<std::uint32_t>(take_word(reason));
        const std::chrono::seconds time(leading_number<std::uint32_t>(take_word(reason)).value_or(0));
        if (vm)
            host.refusals.push_back(
                {std::to_string(*vm), std::string(trim(reason)), std::chrono::sys_seconds(time)});
    }
}

void parse_template(const Element& attributes, OnedHost& host) {
    host.version = attributes.text("SLICEPROBE_VERSION");
    host.token = attributes.if_there("SLICEPROBE_SHAPE");
    host.answer = attributes.text("SLICEPROBE_ANSWER");
    host.reported = attributes.time("SLICEPROBE_TIME");
    host.held_since = attributes.time("SLICEPROBE_HELD");
    host.displaced = attributes.cpus("SLICEPROBE_DISPLACED");
    if (attributes.has("CGROUP_MEMS"))
        host.mems = typed_list<NodeSet>(attributes.text("CGROUP_MEMS"), attributes.place("CGROUP_MEMS"));
    host.slice = attributes.text("CGROUP_SLICE");
    host.status = attributes.text("CGROUP_STATUS");
    host.allowed = attributes.cpus("CGROUP_ALLOWED");
    host.ignored = attributes.cpus("CGROUP_IGNORED");
    host.room = parse_room(attributes);
    parse_isolcpus(attributes.text("ISOLCPUS"), host);
    // The report of a bare probe has no copy of its list.
    host.own_isolcpus = attributes.if_there("SLICEPROBE_ISOLCPUS") ? attributes.cpus("SLICEPROBE_ISOLCPUS")
                                                                   : host.isolcpus | host.outside_slice();
    parse_use(attributes.node, host);
    host.arch = attributes.text("ARCH");
    host.reserved_cpu = attributes.text("RESERVED_CPU");
    host.reserved_memory = attributes.text("RESERVED_MEM");
    host.emulator_cpus = attributes.if_there("EMULATOR_CPUS");
    host.takes_pinned_vms = lower_case(attributes.text("PIN_POLICY")) == "pinned";
    host.has_any_report = attributes.if_there("TOTALCPU").has_value();
    for (const auto attribute : attributes.node) {
        const std::string_view name = attribute.name();
        if (name.starts_with("CGROUP_") || name.starts_with("SLICEPROBE_"))
            host.our_attributes.emplace_back(name);
        if (name == "SLICEPROBE_WAS_RESERVED_CPU" || name == "SLICEPROBE_WAS_RESERVED_MEM")
            host.replaced[std::string(name.substr(name.find("RESERVED")))] = attribute.text().get();
    }
}

OnedHost named_host(pugi::xml_node element) {
    return {.id = leading_number<std::uint64_t>(text_at(element, "ID")).value_or(0),
            .name = std::string(text_at(element, "NAME")),
            .state = parse_state(text_at(element, "STATE"))};
}

OnedHost parse_host(pugi::xml_node node, const File& file) {
    OnedHost host = named_host(node);
    const auto where = fmt::format("{}: host {}", file.path, host.name);
    const Element element{node, where};
    host.id = element.number("ID");
    host.cluster = static_cast<std::int64_t>(element.amount("CLUSTER_ID"));
    host.driver = element.text("IM_MAD");
    for (const auto vm : node.child("VMS").children("ID"))
        host.vm_ids.insert(parse_signed(trim(vm.text().get()), element.place("VMS/ID")));

    const Element share = element.child("HOST_SHARE");
    if (share.node.empty()) throw Error({where}, "has no HOST_SHARE");
    host.total_cpu = share.amount("TOTAL_CPU");
    host.max_cpu = share.amount("MAX_CPU");
    host.allocated_cpu = share.amount("CPU_USAGE");
    host.total_memory = share.kib("TOTAL_MEM");
    host.max_memory = share.kib("MAX_MEM");
    host.allocated_memory = share.kib("MEM_USAGE");
    for (const auto each : share.node.child("NUMA_NODES").children("NODE"))
        host.allocated_hugepages += host.nodes.emplace_back(parse_node(share.at(each))).allocated_hugepages();
    parse_template(element.child("TEMPLATE"), host);
    return host;
}

OnedCell parse_cell(const Element& cell) {
    const auto node = [&](const char* path) {
        const auto id = cell.typed(path);
        return id && *id <= NodeSet::max_id ? id : std::nullopt;
    };
    const Bytes memory = Bytes::from_kib(cell.typed<std::uint64_t>("MEMORY").value_or(0));
    return {std::min(memory, beyond_any_memory), cpus_as_oned_reads(cell.text("CPUS")), node("NODE_ID"),
            node("MEMORY_NODE_ID")};
}

OnedVm::State state_of_vm(const Element& element, const Element& history) {
    using enum OnedVm::State;
    const auto state = element.text("STATE");
    if (state == "1") return pending;
    if (state == "5") return suspended;
    if (state != "3") return state == "8" ? powered_off : other;
    // RUNNING, and the failures of BOOT, BOOT_MIGRATE, BOOT_UNDEPLOY and BOOT_STOPPED.
    switch (element.typed("LCM_STATE").value_or(0)) {
        case 3:
            return running;
        case 36:
            return history.text("SEQ") == "0" ? failed_at_first_boot : failed_to_boot;
        case 47:
            return failed_to_boot;
        case 37:
        case 48:
            return failed_to_restore;
        default:
            return other;
    }
}

OnedVm parse_vm(const Element& element) {
    const Element history = element.at(element.node.child("HISTORY_RECORDS").last_child());
    const Element attributes = element.child("TEMPLATE");
    const auto policy = lower_case(attributes.text("TOPOLOGY/PIN_POLICY"));
    OnedVm vm{.id = static_cast<std::int64_t>(element.number("ID")),
              .state = state_of_vm(element, history),
              .vcpus = std::max(1U, attributes.typed("VCPU").value_or(1)),
              .memory = one_mib * attributes.typed<std::uint64_t>("MEMORY").value_or(0),
              .page_size = one_mib * attributes.typed("TOPOLOGY/HUGEPAGE_SIZE").value_or(0),
              .affinity = attributes.typed("TOPOLOGY/NODE_AFFINITY"),
              .pinned = policy == "core" || policy == "thread" || policy == "shared",
              .whole_cores = policy == "core",
              .needs_scheduler = element.has("USER_TEMPLATE/SCHED_REQUIREMENTS") ||
                                 attributes.if_there("VMGROUP") || attributes.if_there("PCI") ||
                                 attributes.has("CPU_MODEL/FEATURES"),
              .is_blocked = element.has("USER_TEMPLATE/ONEDRS_BLOCKED"),
              .blocked_by_us = element.has("USER_TEMPLATE/SLICEPROBE_BLOCKED")};
    // Active, suspended and powered off: the states in which a VM keeps its place on a host.
    const auto state = element.text("STATE");
    if ((state == "3" || state == "5" || state == "8") && !history.node.empty())
        vm.host = history.number("HID");
    for (const auto cell : attributes.node.children("NUMA_NODE"))
        vm.cells.push_back(parse_cell(element.at(cell)));
    return vm;
}

}  // namespace

OnedHost parse_host_xml(File file) {
    pugi::xml_document document;
    OnedHost host = parse_host(load_xml(document, file, {"HOST", "onehost show -x"}), file);
    // The document lacks the cluster's RESERVED_MEM. If that overcommits, the totals show by how much.
    if (host.max_memory > host.total_memory)
        host.clusters_reserved_memory = fmt::format("-{}", (host.max_memory - host.total_memory).kib());
    return host;
}

HostList parse_host_list(File file) {
    HostList listed;
    pugi::xml_document document;
    for (const auto element : load_xml(document, file, {"HOST_POOL", "onehost list -x"}).children("HOST")) {
        try {
            listed.hosts.push_back(parse_host(element, file));
        } catch (const Error& error) {
            OnedHost& host = listed.unreadable.emplace_back(named_host(element));
            host.fault = error.what();
            host.slice = text_at(element, "TEMPLATE/CGROUP_SLICE");
        }
    }
    return listed;
}

std::vector<OnedVm> parse_vm_list(File file) {
    std::vector<OnedVm> vms;
    pugi::xml_document document;
    for (const auto element : load_xml(document, file, {"VM_POOL", "onevm list -x"}).children("VM"))
        vms.push_back(parse_vm({element, fmt::format("{}: VM {}", file.path, text_at(element, "ID"))}));
    return vms;
}

std::vector<OnedCluster> parse_cluster_list(File file) {
    std::vector<OnedCluster> clusters;
    pugi::xml_document document;
    for (const auto node :
         load_xml(document, file, {"CLUSTER_POOL", "onecluster list -x"}).children("CLUSTER")) {
        const Element attributes{node.child("TEMPLATE"), file.path};
        clusters.push_back({static_cast<std::int64_t>(attributes.at(node).number("ID")),
                            attributes.text("RESERVED_CPU"), attributes.text("RESERVED_MEM"),
                            attributes.if_there("EMULATOR_CPUS"),
                            attributes.if_there("ONE_DRS").has_value()});
    }
    return clusters;
}

std::vector<OnedZone> parse_zone_list(File file) {
    std::vector<OnedZone> zones;
    pugi::xml_document document;
    for (const auto element : load_xml(document, file, {"ZONE_POOL", "onezone list -x"}).children("ZONE")) {
        OnedZone& zone = zones.emplace_back();
        const Element attributes{element.child("TEMPLATE"), file.path};
        for (const auto node : element.child("SERVER_POOL").children("SERVER")) {
            const Element server = attributes.at(node);
            zone.push_back(
                {server.text("NAME"), attributes.text(OnedServer::attribute(server.number("ID")).c_str())});
        }
    }
    return zones;
}

}  // namespace sliceprobe
