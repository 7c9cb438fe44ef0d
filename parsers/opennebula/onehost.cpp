#include "parsers/opennebula/onehost.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "base/id_list.hpp"
#include "parsers/xml.hpp"

namespace sliceprobe {
namespace {

std::uint64_t number_at(pugi::xml_node node, const char* path, const std::string& where) {
    return parse_unsigned(text_at(node, path), {where, 0, path}, beyond_any_memory.kib());
}

// Figures that reservations and oned's own arithmetic can take below zero, and that a new host lacks.
std::int64_t signed_at(pugi::xml_node node, const char* path, const std::string& where) {
    const auto text = text_at(node, path);
    constexpr auto bound = static_cast<std::int64_t>(beyond_any_memory.kib());
    return text.empty() ? 0 : std::clamp(parse_signed(text, {where, 0, path}), -bound, bound);
}

std::uint64_t amount_at(pugi::xml_node node, const char* path, const std::string& where) {
    return std::max<std::int64_t>(0, signed_at(node, path, where));
}

std::optional<std::chrono::sys_seconds> time_at(pugi::xml_node node, const char* path,
                                                const std::string& where) {
    const std::chrono::seconds time(amount_at(node, path, where));
    return time.count() == 0 ? std::nullopt : std::optional(std::chrono::sys_seconds(time));
}

template <class Set>
Set list_at(pugi::xml_node node, const char* path, const std::string& where) {
    return typed_list<Set>(text_at(node, path), {where, 0, path});
}

// As oned reads a number that a person typed: as far as it goes, and not at all where it starts badly.
template <class Number>
std::optional<Number> leading_number(std::string_view text) {
    Number number{};
    const bool read = std::from_chars(text.begin(), text.end(), number).ec == std::errc{};
    return read ? std::optional(number) : std::nullopt;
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
                  .total_kib = signed_at(element, "MEMORY/TOTAL", where),
                  .usage_kib = signed_at(element, "MEMORY/USAGE", where)};
    for (const auto core : element.children("CORE")) {
        node.cores.push_back(parse_threads(text_at(core, "CPUS"), {where, 0, "CORE/CPUS"}));
        if (text_at(core, "DEDICATED") != "YES") continue;
        for (const auto& thread : node.cores.back()) node.dedicated.insert(thread.cpu);
    }
    for (const auto pool : element.children("HUGEPAGE")) {
        node.pools.push_back({Bytes::from_kib(amount_at(pool, "SIZE", where)),
                              amount_at(pool, "PAGES", where), amount_at(pool, "USAGE", where)});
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

// Anyone may write anything there, and oned takes it.
void parse_isolcpus(std::string_view text, OnedHost& host) {
    for (auto rest = text; !rest.empty();) {
        const auto cpu = leading_number<unsigned>(trim(take_until(rest, ',')));
        if (cpu && *cpu <= CpuSet::max_id) host.listed.insert(*cpu);
    }
    try {
        host.isolcpus = typed_list<CpuSet>(text, {"ISOLCPUS"});
    } catch (const Error& error) {
        host.isolcpus = host.listed;
        host.isolcpus_fault = error.what();
    }
}

ReportedRoom parse_room(pugi::xml_node attributes, const std::string& where) {
    ReportedRoom room;
    if (!text_at(attributes, "CGROUP_MEMORY_ROOM").empty())
        room.host = Bytes::from_kib(number_at(attributes, "CGROUP_MEMORY_ROOM", where));
    if (!text_at(attributes, "CGROUP_GUEST_ROOM").empty())
        room.for_guests = Bytes::from_kib(number_at(attributes, "CGROUP_GUEST_ROOM", where));
    const Place place{where, 0, "CGROUP_NODE_ROOM"};
    for (auto rest = text_at(attributes, "CGROUP_NODE_ROOM"); !rest.empty();) {
        auto size = take_until(rest, ',');
        const auto node =
            static_cast<unsigned>(parse_unsigned(take_until(size, ':'), place, NodeSet::max_id));
        room.nodes[node] = Bytes::from_kib(parse_unsigned(size, place));
    }
    return room;
}

std::optional<std::string> emulator_cpus_in(pugi::xml_node attributes) {
    if (attributes.child("EMULATOR_CPUS").empty()) return std::nullopt;
    return std::string(text_at(attributes, "EMULATOR_CPUS"));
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

void parse_template(pugi::xml_node attributes, const std::string& where, OnedHost& host) {
    host.version = text_at(attributes, "SLICEPROBE_VERSION");
    if (!attributes.child("SLICEPROBE_SHAPE").empty()) host.token = text_at(attributes, "SLICEPROBE_SHAPE");
    host.answer = text_at(attributes, "SLICEPROBE_ANSWER");
    host.reported = time_at(attributes, "SLICEPROBE_TIME", where);
    host.held_since = time_at(attributes, "SLICEPROBE_HELD", where);
    if (!attributes.child("SLICEPROBE_ISOLCPUS").empty())
        host.own_isolcpus = list_at<CpuSet>(attributes, "SLICEPROBE_ISOLCPUS", where);
    host.displaced = list_at<CpuSet>(attributes, "SLICEPROBE_DISPLACED", where);
    if (!text_at(attributes, "CGROUP_MEMS").empty())
        host.mems = list_at<NodeSet>(attributes, "CGROUP_MEMS", where);
    host.slice = text_at(attributes, "CGROUP_SLICE");
    host.status = text_at(attributes, "CGROUP_STATUS");
    host.allowed = list_at<CpuSet>(attributes, "CGROUP_ALLOWED", where);
    host.ignored = list_at<CpuSet>(attributes, "CGROUP_IGNORED", where);
    host.room = parse_room(attributes, where);
    parse_isolcpus(text_at(attributes, "ISOLCPUS"), host);
    parse_use(attributes, host);
    host.arch = text_at(attributes, "ARCH");
    host.reserved_cpu = text_at(attributes, "RESERVED_CPU");
    host.reserved_memory = text_at(attributes, "RESERVED_MEM");
    host.emulator_cpus = emulator_cpus_in(attributes);
    host.takes_pinned_vms = lower_case(text_at(attributes, "PIN_POLICY")) == "pinned";
    host.has_any_report = !attributes.child("TOTALCPU").empty();
    for (const auto attribute : attributes) {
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

OnedHost parse_host(pugi::xml_node element, const File& file) {
    OnedHost host = named_host(element);
    const auto where = fmt::format("{}: host {}", file.path, host.name);
    host.id = number_at(element, "ID", where);
    host.cluster = static_cast<std::int64_t>(amount_at(element, "CLUSTER_ID", where));
    host.driver = text_at(element, "IM_MAD");
    parse_template(element.child("TEMPLATE"), where, host);

    const auto share = element.child("HOST_SHARE");
    if (share.empty()) throw Error({where}, "has no HOST_SHARE");
    for (const auto vm : element.child("VMS").children("ID"))
        host.vm_ids.insert(parse_signed(trim(vm.text().get()), {where, 0, "VMS/ID"}));
    host.total_cpu = amount_at(share, "TOTAL_CPU", where);
    host.max_cpu = amount_at(share, "MAX_CPU", where);
    host.allocated_cpu = amount_at(share, "CPU_USAGE", where);
    host.total_memory = Bytes::from_kib(amount_at(share, "TOTAL_MEM", where));
    host.max_memory = Bytes::from_kib(amount_at(share, "MAX_MEM", where));
    host.allocated_memory = Bytes::from_kib(amount_at(share, "MEM_USAGE", where));
    for (const auto node : share.child("NUMA_NODES").children("NODE")) {
        host.nodes.push_back(parse_node(node, where));
        host.allocated_hugepages += host.nodes.back().allocated_hugepages();
    }
    return host;
}

// A VM's owner writes its template, so no value there may keep the other VMs from being read.
template <class Number>
Number typed_number(pugi::xml_node node, const char* path) {
    return leading_number<Number>(text_at(node, path)).value_or(0);
}

OnedCell parse_cell(pugi::xml_node element, const std::string& where) {
    const auto node = [&](const char* path) {
        const auto id = leading_number<unsigned>(text_at(element, path));
        return id && *id <= NodeSet::max_id ? id : std::nullopt;
    };
    return {.vcpus = typed_number<unsigned>(element, "TOTAL_CPUS"),
            .memory =
                std::min(Bytes::from_kib(typed_number<std::uint64_t>(element, "MEMORY")), beyond_any_memory),
            .cpus = list_at<CpuSet>(element, "CPUS", where),
            .node = node("NODE_ID"),
            .memory_node = node("MEMORY_NODE_ID")};
}

OnedVm::State state_of_vm(pugi::xml_node element, pugi::xml_node history) {
    using enum OnedVm::State;
    const auto state = text_at(element, "STATE");
    if (state != "3") return state == "8" ? powered_off : suspended;
    // RUNNING, and the failures of BOOT, BOOT_MIGRATE, BOOT_UNDEPLOY and BOOT_STOPPED.
    switch (typed_number<unsigned>(element, "LCM_STATE")) {
        case 3:
            return running;
        case 36:
            return text_at(history, "SEQ") == "0" ? failed_at_first_boot : failed_to_boot;
        case 47:
            return failed_to_boot;
        case 37:
        case 48:
            return failed_to_restore;
        default:
            return other;
    }
}

OnedVm parse_vm(pugi::xml_node element, pugi::xml_node history, const std::string& where) {
    const auto attributes = element.child("TEMPLATE");
    const auto policy = lower_case(text_at(attributes, "TOPOLOGY/PIN_POLICY"));
    OnedVm vm{.id = static_cast<std::int64_t>(number_at(element, "ID", where)),
              .host = number_at(history, "HID", where),
              .state = state_of_vm(element, history),
              .cpu = CpuPercent{100} * typed_number<unsigned>(attributes, "CPU"),
              .vcpus = std::max(1U, typed_number<unsigned>(attributes, "VCPU")),
              .memory = Bytes{mebibyte} * typed_number<std::uint64_t>(attributes, "MEMORY"),
              .page_size = Bytes{mebibyte} * typed_number<unsigned>(attributes, "TOPOLOGY/HUGEPAGE_SIZE"),
              .affinity = leading_number<unsigned>(text_at(attributes, "TOPOLOGY/NODE_AFFINITY")),
              .pinned = policy == "core" || policy == "thread" || policy == "shared",
              .whole_cores = policy == "core",
              .needs_scheduler = !text_at(element, "USER_TEMPLATE/SCHED_REQUIREMENTS").empty() ||
                                 !attributes.child("VMGROUP").empty() || !attributes.child("PCI").empty() ||
                                 !text_at(attributes, "CPU_MODEL/FEATURES").empty()};
    for (const auto cell : attributes.children("NUMA_NODE")) vm.cells.push_back(parse_cell(cell, where));
    return vm;
}

}  // namespace

OnedHost parse_host_xml(File file) {
    pugi::xml_document document;
    OnedHost host = parse_host(load_xml(document, file, {"HOST", "onehost show -x"}), file);
    // The document does not have its cluster's value, but shows what that adds.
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
            listed.unreadable.push_back(
                {!text_at(element, "TEMPLATE/CGROUP_SLICE").empty(), error.what(), named_host(element)});
        }
    }
    return listed;
}

std::vector<OnedVm> parse_vm_list(File file) {
    std::vector<OnedVm> vms;
    pugi::xml_document document;
    for (const auto element : load_xml(document, file, {"VM_POOL", "onevm list -x"}).children("VM")) {
        // Active, suspended and powered off: the states in which a VM keeps its place on a host.
        const auto state = text_at(element, "STATE");
        const auto history = element.child("HISTORY_RECORDS").last_child();
        if (state == "1")
            vms.push_back({.id = typed_number<std::int64_t>(element, "ID"),
                           .host = UINT64_MAX,
                           .state = OnedVm::State::pending});
        if ((state != "3" && state != "5" && state != "8") || history.empty()) continue;
        vms.push_back(
            parse_vm(element, history, fmt::format("{}: VM {}", file.path, text_at(element, "ID"))));
    }
    return vms;
}

std::vector<DrsBlock> parse_drs_blocks(File file) {
    std::vector<DrsBlock> blocks;
    pugi::xml_document document;
    for (const auto element : load_xml(document, file, {"VM_POOL", "onevm list -x"}).children("VM")) {
        blocks.push_back({number_at(element, "ID", file.path),
                          !text_at(element, "USER_TEMPLATE/ONEDRS_BLOCKED").empty(),
                          !text_at(element, "USER_TEMPLATE/SLICEPROBE_BLOCKED").empty()});
    }
    return blocks;
}

std::vector<OnedCluster> parse_cluster_list(File file) {
    std::vector<OnedCluster> clusters;
    pugi::xml_document document;
    for (const auto element :
         load_xml(document, file, {"CLUSTER_POOL", "onecluster list -x"}).children("CLUSTER")) {
        clusters.push_back({static_cast<std::int64_t>(number_at(element, "ID", file.path)),
                            std::string(text_at(element, "TEMPLATE/RESERVED_CPU")),
                            std::string(text_at(element, "TEMPLATE/RESERVED_MEM")),
                            emulator_cpus_in(element.child("TEMPLATE")),
                            !element.child("TEMPLATE").child("ONE_DRS").empty()});
    }
    return clusters;
}

std::vector<OnedZone> parse_zone_list(File file) {
    std::vector<OnedZone> zones;
    pugi::xml_document document;
    for (const auto element : load_xml(document, file, {"ZONE_POOL", "onezone list -x"}).children("ZONE")) {
        OnedZone& zone = zones.emplace_back(OnedZone{number_at(element, "ID", file.path)});
        for (const auto server : element.child("SERVER_POOL").children("SERVER")) {
            const auto id = number_at(server, "ID", file.path);
            zone.servers.push_back(
                {id, std::string(text_at(server, "NAME")),
                 std::string(text_at(element.child("TEMPLATE"), OnedServer::attribute(id).c_str()))});
        }
    }
    return zones;
}

}  // namespace sliceprobe
