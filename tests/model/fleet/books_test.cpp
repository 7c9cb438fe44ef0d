#include "model/fleet/books.hpp"

#include "model/capacity/policy.hpp"
#include "model/fleet/fleet.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

constexpr std::int64_t kib_in_gib = 1 << 20;

/// Two nodes of 8 GiB and two cores each: CPUs 0-3 and 4-7.
OnedHost empty_books(std::uint64_t id = 3) {
    return {.id = id,
            .name = "kvm",
            .slice = "machine.slice",
            .own_isolcpus = CpuSet{},
            .takes_pinned_vms = true,
            .total_cpu = 800,
            .max_cpu = 800,
            .total_memory = one_gib * 16,
            .max_memory = one_gib * 16,
            .nodes = {{0, 8 * kib_in_gib, 0, {{{0}, {1}}, {{2}, {3}}}},
                      {1, 8 * kib_in_gib, 0, {{{4}, {5}}, {{6}, {7}}}}}};
}

/// Books a running VM with a cell of one vCPU and `gibs` on each of these CPUs, as oned would.
OnedVm& book(OnedHost& host, std::int64_t id, const CpuSet& cpus, unsigned gibs = 1) {
    OnedVm vm{.id = id, .host = host.id, .state = OnedVm::State::running, .pinned = true};
    vm.vcpus = static_cast<unsigned>(cpus.size());
    for (const unsigned cpu : cpus) {
        OnedNode& node = host.nodes[cpu / 4];
        node.cores[cpu % 4 / 2][cpu % 2].owner = id;
        node.usage_kib += gibs * kib_in_gib;
        vm.memory += one_gib * gibs;
        vm.cells.push_back({one_gib * gibs, {cpu}, node.id, node.id});
    }
    host.allocated_memory += vm.memory;
    host.vm_ids.insert(id);
    return host.vms.emplace_back(vm);
}

/// A line for each finding that status has for the first host.
std::string audited(std::vector<OnedHost> hosts) {
    const Fleet fleet{.hosts = std::move(hosts)};
    const auto statuses = host_statuses(fleet);
    std::string text;
    for (const auto& f : statuses.front().findings) {
        text += fmt::format("{} {}: {} [{}] {}\n", name_of(f.severity), f.name, f.evidence,
                            f.remedy.command(), fmt::join(f.choices, " "));
    }
    return text;
}

}  // namespace

TEST_CASE("a node's usage is held to its VMs, and the remedy names the figure that it replaces") {
    OnedHost host = empty_books();
    book(host, 7, {0, 4});
    CHECK(audited({host}).empty());
    host.nodes[1].usage_kib = -3 * kib_in_gib;
    CHECK_HOLDS(
        audited({host}),
        "error usage-negative: node 1's USAGE is -3 GiB, and its VMs hold 1 GiB [onedb change-body host "
        "--id 3 '//NODE[NODE_ID=1]/MEMORY/USAGE[.=-3145728]' 1048576]");
    host.nodes[1].usage_kib = 0;
    CHECK_HOLDS(audited({host}), "error usage-differs: node 1's USAGE is 0 B");
    host.nodes[1].usage_kib = 2 * kib_in_gib;
    CHECK_HOLDS(audited({host}), "warning usage-differs: node 1's USAGE is 2 GiB");
    host.vms.clear();
    CHECK_HOLDS(audited({host}), "the nodes' USAGE comes to 3 GiB, and all VMs hold 2 GiB []");
    CHECK_HOLDS(audited({host}), "books-unchecked");
}

TEST_CASE("pages are held to the VMs and to the pool") {
    OnedHost host = empty_books();
    book(host, 7, {0}).page_size = Bytes::from_kib(2048);
    host.nodes[0].pools = {{Bytes::from_kib(2048), 512, 512}};
    CHECK(audited({host}).empty());
    host.nodes[0].pools[0].pages = 511;
    CHECK_HOLDS(audited({host}), "error pages-short: VMs hold 512 pages of 2 MiB on node 0, which has 511");
    host.nodes[0].pools[0].used = 12;
    CHECK_HOLDS(audited({host}), "'//NODE[NODE_ID=0]/HUGEPAGE[SIZE=2048]/USAGE[.=12]' 512]");
}

TEST_CASE("a VM that migrates away is no fault of the host that it leaves") {
    OnedHost host = empty_books();
    OnedVm& vm = book(host, 7, {0});
    vm.host = 4;
    vm.cells = {{one_gib, {5}, 1, 1}};
    CHECK(audited({host}).empty());
}

TEST_CASE("a pin that is left behind never has its VM moved, which is on another host by now") {
    OnedHost host = empty_books();
    book(host, 7, {0});
    host.nodes[0].cores[0] = {{0, 7}, {0, 9}, {1, 9}};
    host.own_isolcpus = host.isolcpus = host.listed = {1};
    CHECK(audited({host}) ==
          "warning pin-left-behind: oned keeps CPU 0-1 for VM 9, which has left the host [onedb change-body "
          "host "
          "--id 3 '//CORE[CPUS=\"0:7,0:9,1:9\"]/CPUS' 0:7,1:-1 && slicectl sync] \n");
}

TEST_CASE("a VM that no node is charged for is not moved before the usage is mended") {
    OnedHost host = empty_books();
    book(host, 7, {0});
    host.nodes[0].cores[0][0].owner = OnedThread::free;
    CHECK_HOLDS(audited({host}), "VM 7 has CPU 0, which oned has not booked for it [onevm undeploy 7 && ");
    host.nodes[0].usage_kib = 0;
    CHECK_HOLDS(audited({host}), "booked for it [] Mend the host's USAGE");
}

TEST_CASE("far memory is named") {
    OnedHost host = empty_books();
    book(host, 7, {0}).cells[0].memory_node = 1;
    std::swap(host.nodes[0].usage_kib, host.nodes[1].usage_kib);
    CHECK_HOLDS(audited({host}), "warning vm-memory-far: VM 7 has CPUs on node 0 and their memory on node 1");
}

TEST_CASE("the administrator chooses the host for a VM of two cells") {
    OnedHost host = empty_books();
    book(host, 7, {0, 4}, 3);
    host.own_isolcpus = host.isolcpus = host.listed = {0, 1};
    CHECK_HOLDS(audited({host}), "[] Choose a HOST with room for all cells of VM 7");
    CHECK_HOLDS(audited({host}), "--delete && onevm deploy 7 HOST");
    host.vms[0].state = OnedVm::State::powered_off;
    CHECK_HOLDS(audited({host}), "MEMORY_NODE_ID' --delete] \n");
}

TEST_CASE("VMs above a total that fit the room with their QEMUs make a host full, and not overbooked") {
    OnedHost host = empty_books();
    book(host, 7, {0}, 8);
    host.nodes[0].total_kib = 7 * kib_in_gib;
    CHECK_HOLDS(audited({host}), "error over-allocated: VMs hold 8 GiB of 7 GiB on node 0 [");
    const OverheadEstimate estimate;
    const Bytes needed = one_gib * 8 + estimate.fixed(1) + estimate.page_tables(one_gib * 8);
    host.room.nodes[0] = needed;
    CHECK(audited({host}).starts_with("note host-full"));
    host.room.nodes[0] = needed - Bytes{1};
    CHECK(audited({host}).starts_with("error over-allocated"));

    host.nodes[0].total_kib = 8 * kib_in_gib;
    host.total_memory = one_gib * 7;
    host.room.host = needed;
    CHECK(audited({host}).starts_with("note host-full: VMs hold 8 GiB of 7 GiB in all"));
    host.room.host = needed - Bytes{1};
    CHECK(audited({host}).starts_with("error over-allocated"));
}

TEST_CASE("a host that is held or offline is not overbooked by that") {
    OnedHost host = empty_books();
    book(host, 7, {0}, 7);
    host.nodes[0].total_kib = 0;
    host.room.nodes[0] = one_gib * 8;
    CHECK(audited({host}).empty());
    host.state = HostState::offline;
    host.total_memory = {};
    CHECK(audited({host}).empty());
}

TEST_CASE("no remedy stops a VM that has nowhere to go") {
    OnedHost host = empty_books();
    book(host, 7, {0});
    book(host, 8, {1});
    const auto held_with = [&](const CpuSet& forbidden) {
        OnedHost held = host;
        held.own_isolcpus = held.isolcpus = held.listed = forbidden;
        held.nodes[0].total_kib = held.nodes[1].total_kib = 0;
        held.room.nodes = {{0, one_gib * 8}, {1, one_gib * 8}};
        return held;
    };
    const std::string both_fit = audited({held_with({0, 1, 2, 3, 4, 5})});
    CHECK_HOLDS(both_fit, "&& onevm resume 7]");
    CHECK_HOLDS(both_fit, "&& onevm resume 8]");

    // The one that does not fit keeps the host closed to the other.
    const std::string tight = audited({held_with({0, 1, 2, 3, 4, 5, 6})});
    CHECK(tight.find("onevm resume 7]") == std::string::npos);
    CHECK_HOLDS(tight, "[] VM 8 stays off until a host has room for it");
}

TEST_CASE("EMULATOR_CPUS is judged where OpenNebula takes it from: the host, the cluster or the driver") {
    Fleet fleet{
        .hosts = {{.slice = "machine.slice", .allowed = {2, 3}}}, .clusters = {{}}, .emulator_cpus = "0-1"};
    const auto found = [&] {
        return raised(host_statuses(fleet).front().findings, "emulator-outside-slice");
    };
    CHECK(found() == "error|EMULATOR_CPUS in vmm_exec_kvm.conf is 0-1, and the slice has CPU 2-3|");
    fleet.clusters.front().emulator_cpus = "1-2";
    CHECK_HOLDS(found(), "warning|EMULATOR_CPUS of cluster 0 is 1-2");
    fleet.hosts.front().emulator_cpus = "0";
    CHECK_HOLDS(found(), "error|EMULATOR_CPUS of the host is 0,");
    for (const char* sound : {"", "1-3,^1"}) {
        fleet.hosts.front().emulator_cpus = sound;
        CHECK(found().empty());
    }
}
