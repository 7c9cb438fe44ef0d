#include "model/partition/plan.hpp"

#include <random>

#include "output/units.hpp"
#include "parsers/partition/layout.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

/// Node 0 has the cores 0-7 and node 1 has 8-15. Their siblings are 16 higher.
MadeUpHost server() {
    return MadeUpHost({2, 8, 2, gib * 64}).hugepages(0, gib, 0).hugepages(1, gib, 0);
}

Hardware with_caches_of(const Topology& topology, std::size_t cores) {
    Hardware hardware;
    for (const auto& node : topology.nodes) {
        for (std::size_t i = 0; i < node.cores.size(); ++i) {
            if (i % cores == 0) hardware.caches.emplace_back();
            hardware.caches.back() = hardware.caches.back() | node.cores[i].cpus;
        }
    }
    hardware.devices = {{.name = "bond0", .nodes = {0, 1}},
                        {.name = "0000:81:00.0", .nodes = {1}},
                        {.name = "eth9", .has_unknown_node = true}};
    return hardware;
}

Plan planned(const std::string& text, const MadeUpHost& host = server(), std::vector<CpuSet> kinds = {}) {
    const Facts facts = facts_of(host);
    Hardware hardware = with_caches_of(facts.host.topology, 4);
    hardware.kinds = std::move(kinds);
    return make_plan(parse_layout({"layout", text}), facts, hardware);
}

std::string cores_of(const Plan& plan, const std::string& slice) {
    return plan.target.find(slice + ".slice")->cpus.where([](unsigned cpu) { return cpu < 16; }).ranges();
}

/// The host once the plan is in force.
MadeUpHost under(const Plan& plan, MadeUpHost host) {
    for (const auto& [path, text] : files_of(plan, {}, "/usr/bin/slicectl")) host.file(path, text);
    const NodeSet all = host.read("/").slice.mems->value;
    for (const auto& share : plan.target.slices) {
        host.cpuset(share.name, share.cpus.ranges(), (share.mems.empty() ? all : share.mems).ranges())
            .cgroup(share.name + "/cpuset.mems", share.mems.ranges());
        host.cgroup(share.name + "/memory.max",
                    share.memory_max ? std::to_string(share.memory_max->count) : "max");
    }
    for (const auto& pool : plan.pools) host.hugepages(pool.node, pool.page_size, pool.pages, pool.pages);
    return host;
}

std::string refusals(const std::string& text, const MadeUpHost& host) {
    return fmt::to_string(fmt::join(planned(text, host).refusals, "\n"));
}

bool warns(const Plan& plan, const std::string& part) {
    return std::ranges::any_of(
        plan.warnings, [&](const std::string& warning) { return warning.find(part) != std::string::npos; });
}

}  // namespace

TEST_CASE("a slice goes near its devices, divided among their nodes, or is refused") {
    CHECK(cores_of(planned("[a.slice]\ncores = 3\nnear = 81:00.0"), "a") == "8-10");
    CHECK(cores_of(planned("[a.slice]\ncores = 4\nnear = bond0"), "a") == "2-3,8-9");
    CHECK(cores_of(planned("[a.slice]\ncores = 4\nnear = bond0\n[b.slice]\ncores = 7\nnear = node1"), "a") ==
          "4-6,15");
    CHECK_REFUSED(planned("[a.slice]\ncores = 7\nnear = node0"),
                  "layout:1: a.slice: asks for 7 cores near its devices, but node 0 has 6");
    CHECK_REFUSED(planned("[a.slice]\ncores = 1\nnear = eth0"),
                  "'eth0': no such device; there are node0, node1, bond0");
    CHECK(warns(planned("[a.slice]\ncores = 1\nnear = eth9"), "does not say which node eth9 is on"));
}

TEST_CASE("a slice spans the fewest caches, leaves the most whole, and has one kind of core") {
    CHECK(cores_of(planned("[a.slice]\ncores = 2"), "a") == "2-3");
    CHECK(cores_of(planned("[a.slice]\ncores = 3"), "a") == "4-6");
    CHECK(cores_of(planned("[a.slice]\ncores = 6"), "a") == "2-7");
    CHECK(cores_of(planned("[a.slice]\ncores = 2", server(),
                           {{0, 1, 2}, {3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}}),
                   "a") == "4-5");
}

TEST_CASE("listed CPUs must be whole cores, and what does not fit says what there is") {
    CHECK(cores_of(planned("[a.slice]\ncpus = 1,17"), "system") == "0,2");
    CHECK_REFUSED(planned("[a.slice]\ncpus = 1"), "add CPU 17");
    CHECK_REFUSED(planned("[a.slice]\ncpus = 0,16"), "belongs to system.slice");
    CHECK_REFUSED(planned("[a.slice]\ncpus = 40"), "CPU 40 is not online");
    CHECK_REFUSED(planned("[a.slice]\ncores = 14"),
                  "ask for 16 cores, and the VMs need one, but the host has 16");
    CHECK_REFUSED(planned("kernel-memory = 2G\n[system.slice]\nmemory = 125G\n[user.slice]\nmemory = 1G"),
                  "ask for 128 GiB, and the VMs need some, but the host has 128 GiB");
    CHECK_REFUSED(planned("[a.slice]\nhugepages = 1 x 2M"), "the host has pages of 1 GiB");
    CHECK_REFUSED(planned("[a.slice]\nhugepages = 64 x 1G"), "64 GiB of hugepages on node 0");
}

TEST_CASE("the VMs' limit is what is left, with their pages where the kernel charges them") {
    const std::string text =
        "kernel-memory = 2G\n[system.slice]\nmemory = 12.5%\n[a.slice]\ncores = 2\nnear = node1\nmemory = "
        "4G\nhugepages = 4 x 1G\n[machine.slice]\nhugepages = 12 x 1G";
    const Plan plan = planned(text);
    CHECK(plan.vms().memory_max == gib * (128 - 2 - 16 - 4 - 8 - 16));
    CHECK(plan.vms().hugepages == std::vector<NodePages>{{0, gib, 6}, {1, gib, 6}});
    CHECK(under(plan, server()).capacity().nodes[1].pools[0].pages == 6);
    CHECK(warns(plan, "user.slice has no memory limit"));
    const Plan charged = planned(
        text, server().file("/proc/mounts", "c /sys/fs/cgroup cgroup2 memory_hugetlb_accounting 0 0"));
    CHECK((charged.vms().memory_max == gib * (82 + 12) &&
           charged.target.find("a.slice")->memory_max == gib * 8));
    CHECK_FALSE(warns(planned("[machine.slice]\nhugepages = 100 x 1G"), "on-top"));
}

TEST_CASE("memory without CPUs is left out, and pools that the host has stay with the VMs") {
    const Plan plan = planned("kernel-memory = 1G\n[a.slice]\nhugepages = 2 x 1G",
                              server().system("node/node1/cpulist", "").hugepages(0, gib, 10, 10));
    CHECK((plan.vms().mems == NodeSet{0} && plan.vms().memory_max == gib * (64 - 1 - 8 - 8 - 2 - 10)));
    CHECK(plan.after.capacity.nodes[0].pools[0].pages == 8);
    CHECK(planned("").vms().mems.empty());
}

TEST_CASE("a pinned core is taken last, and then apply refuses and names the VM") {
    const auto host = server().vm({.vcpus = {"8", "9"}});
    CHECK(cores_of(planned("[a.slice]\ncores = 6\nnear = node1", host), "a") == "10-15");
    CHECK_HOLDS(refusals("[a.slice]\ncores = 7\nnear = node1", host), "one-7 is pinned to CPU 8");
}

TEST_CASE("no limit goes below what a slice holds, and no pool below what is in use") {
    CHECK_HOLDS(
        refusals("[system.slice]\nmemory = 1G", server().cgroup("system.slice/memory.current", "2147483648")),
        "system.slice holds 2 GiB");
    const auto host = server().hugepages(0, gib, 4, 1);
    CHECK_HOLDS(refusals("[machine.slice]\nhugepages = 2 x 1G", host), "3 pages of 1 GiB are in use");
    CHECK(refusals("[dpdk.slice]\nhugepages = 1 x 1G", host).empty());
    CHECK_HOLDS(refusals("[dpdk.slice]\nhugepages = 2 x 1G", host),
                "VMs hold 3 pages of 1 GiB on node 0, but would be left 2");
    CHECK(refusals("[dpdk.slice]\nhugepages = 2 x 1G\n[machine.slice]\nhugepages = 8 x 1G", host).empty());
}

TEST_CASE("running guests keep the memory that they have not touched yet, unless it is overcommitted") {
    const auto host = server().vm({.guest = gib * 10, .charged = gib}).slice("memory.current", "1073741824");
    const Layout layout = parse_layout({"l", "[machine.slice]\nmemory = 8G"});
    CHECK_HOLDS(refusals(layout.text, host), "but would be left 8 GiB");
    CHECK(refusals("[machine.slice]\nmemory = 11G", host).empty());
    CHECK(make_plan(layout, facts_of(host), {}, {.overcommit = true}).refusals.empty());
    Facts told = facts_of(host);
    told.host.booked.overcommit.is_on = true;
    CHECK(make_plan(layout, told, {}, {}).refusals.empty());
    CHECK(make_plan(parse_layout({"l", "[machine.slice]\nmemory = 800M"}), facts_of(host), {},
                    {.overcommit = true})
              .refusals.size() == 1);
    const auto elsewhere = server().vm({.guest = gib * 10, .charged = gib, .parent = "gpu.slice"});
    CHECK_HOLDS(refusals("[gpu.slice]\nmemory = 8G", elsewhere), "the VMs in gpu.slice need");
    // A limit that is too low already may still be raised.
    CHECK(refusals(layout.text, MadeUpHost(host).slice("memory.max", "4294967296")).empty());
}

TEST_CASE("no slice and no pool is put on a node that bound VMs need") {
    Facts facts = facts_of(server().vm({.guest = gib * 50, .charged = gib}));
    facts.around.vms.at(0).parts = {{.size = gib * 50, .nodes = {1}}};
    const auto refused = [&](const std::string& lines) {
        const Layout layout = parse_layout({"l", "[a.slice]\ncores = 2\n" + lines});
        return fmt::to_string(fmt::join(make_plan(layout, facts, {}).refusals, "\n"));
    };
    CHECK_HOLDS(refused("near = node1\nmemory = 24G"), "the VMs on node 1 need");
    CHECK_HOLDS(refused("near = node1\nmemory = 1G\nhugepages = 20 x 1G"), "the VMs on node 1 need");
    CHECK(refused("near = node0\nmemory = 24G").empty());
    CHECK(refused("near = node1\nmemory = 8G").empty());
}

TEST_CASE("a slice that the layout does not name keeps its cores and its memory from the VMs") {
    auto host = server().cpuset("fast.slice", "1,17,15").cgroup("fast.slice/memory.max", "4294967296");
    host.cgroup("batch/memory.current", "8589934592");
    const std::string text = "kernel-memory = 2G\n[system.slice]\nmemory = 8G\n[user.slice]\nmemory = 2G";
    const Plan plan = planned(text, host);
    CHECK((cores_of(plan, "system") == "0,2" && plan.vms().cpus.ranges() == "3-14,19-30"));
    CHECK(plan.vms().memory_max == gib * (128 - 2 - 8 - 2 - 4 - 10));
    CHECK(warns(plan, "fast.slice is not in the layout. It keeps CPU 1,15,17 and 4 GiB"));
    CHECK_REFUSED(planned("[a.slice]\ncores = 12", host), "CPU 1,15,17,31 stays with fast.slice");
    CHECK_HOLDS(proposed_layouts(facts_of(host)).front(), "[fast.slice]\ncpus = 1,15,17,31\nmemory = 4G\n");

    // Early in a boot neither slice is there yet.
    const Facts booting = facts_of(under(plan, server()));
    CHECK(make_plan(parse_layout({"l", text}), booting, {}, {.booting = true}).target == plan.target);
}

TEST_CASE("a slice without a limit gets a share, which stays while it is enough") {
    const auto holding = [](MadeUpHost host, Bytes size) {
        return host.cgroup("system.slice/memory.current", std::to_string(size.count));
    };
    CHECK(planned("").target.memory_shares.at("system.slice") == gib * 8);
    CHECK(planned("kernel-memory = 18G\n[machine.slice]\nhugepages = 100 x 1G").vms().memory_max == gib * 5);
    const Plan plan = planned("", holding(server(), gib * 40));
    CHECK(plan.target.memory_shares.at("system.slice") == gib * 50);
    CHECK(planned("", holding(under(plan, server()), gib * 45)).target == plan.target);
    CHECK(planned("", holding(under(plan, server()), gib * 64)).target.memory_shares.at("system.slice") ==
          gib * 80);
    CHECK_HOLDS(proposed_layouts(facts_of(holding(server(), gib * 40))).front(), "memory = 50G");
}

TEST_CASE("a few KiB of memory more or less change no plan, and a new module does") {
    const std::string text = "[system.slice]\nmemory = 5%";
    const Plan plan = planned(text);
    const auto with_memory = [&](Bytes node) {
        return under(plan, server())
            .node_memory(0, node, gib)
            .file("/proc/meminfo", fmt::format("MemTotal: {} kB\nMemFree: 1 kB", (node + gib * 64).kib()));
    };
    CHECK(planned(text, with_memory(gib * 64 - Bytes{4096})).target == plan.target);
    CHECK(planned(text, with_memory(gib * 64 + mib)).target == plan.target);
    CHECK(planned(text, with_memory(gib * 96)).vms().memory_max > *plan.vms().memory_max + gib * 29);
}

TEST_CASE("a point that could part thousands is refused unless that limit is in force") {
    CHECK_REFUSED(planned("[storage.slice]\nmemory = 24.000M"), "ambiguous");
    const Plan stored = planned("[storage.slice]\nmemory = 1536M");
    CHECK(planned("[storage.slice]\nmemory = 1.500G", under(stored, server())).target == stored.target);
}

TEST_CASE("a slip in a slice's name, or a size that may be in KiB, is refused unless it is in force") {
    for (const std::string name : {"sytem", "sysetm", "systems", "usr", "mashine"})
        CHECK_REFUSED(planned('[' + name + ".slice]\ncores = 1"), "did you mean");
    CHECK(cores_of(planned("[users.slice]\ncores = 1\n[user.slice]"), "users") == "2");
    CHECK_REFUSED(planned("[a.slice]\nmemory = 25165824"), "24 MiB in bytes, but 24 GiB in KiB");
    CHECK_REFUSED(planned("kernel-memory = 2097152"), "needs a unit");
    CHECK(warns(planned("[a.slice]\nmemory = 8589934592"), "so it is bytes: 8 GiB for a.slice"));
    const Plan stored = planned("[users.slice]\nmemory = 24M\n[user.slice]");
    CHECK(planned("[users.slice]\nmemory = 25165824", under(stored, server())).target == stored.target);
}

TEST_CASE("a slice on isolated CPUs is named") {
    CHECK(warns(planned("[a.slice]\ncores = 2", server().system("cpu/isolated", "2-15")),
                "CPU 2-3 of a.slice is in isolcpus="));
}

TEST_CASE("drift from the layout is a warning, and each remedy is then to apply it") {
    auto host = under(planned("[a.slice]\ncores = 2"), server());
    CHECK_HOLDS(raised(MadeUpHost(host).slice("memory.max", "4294967296"), "layout-drift"),
                "machine.slice has 4 GiB, not");
    for (const auto& finding : checked(host.cpuset("machine.slice", "1-15,20-31"))) {
        if (finding.name == "layout-drift" || finding.name == "shared-cpus")
            CHECK(finding.remedy.command() == "slicectl apply");
        CHECK(finding.remedy.adjustments.empty());
    }
}

TEST_CASE("at boot a device that is not there yet is where it was") {
    const std::string text = "[a.slice]\ncores = 2\nnear = 0000:81:00.0";
    const Facts facts = facts_of(under(planned(text), server()));
    CHECK(make_plan(parse_layout({"l", text}), facts, {}, {.booting = true}).target == *facts.host.applied);
    CHECK_REFUSED(make_plan(parse_layout({"l", text}), facts, {}), "no such device");
}

namespace {

Layout random_layout(std::minstd_rand& random, unsigned nodes) {
    const auto up_to = [&](unsigned most) { return static_cast<unsigned>(1 + random() % most); };
    Layout layout{.kernel_memory = Amount{gib},
                  .slices = {{.name = "system.slice", .cores = up_to(2), .memory = Amount{gib}}}};
    for (unsigned i = up_to(3); i > 0; --i) {
        layout.slices.push_back({.name = fmt::format("s{}.slice", i),
                                 .cores = up_to(4),
                                 .memory = Amount{gib * i},
                                 .hugepages = {{gib, up_to(3)}}});
        if (random() % 2 == 0) layout.slices.back().near = {fmt::format("node{}", random() % nodes)};
    }
    return layout;
}

}  // namespace

TEST_CASE("the rules hold on random machines and layouts") {
    std::minstd_rand random(13);
    const auto up_to = [&](unsigned most) { return static_cast<unsigned>(1 + random() % most); };
    int fitting = 0;
    for (int round = 0; round < 120; ++round) {
        INFO(round);
        const Shape shape{up_to(3), 3 + up_to(6), up_to(2), gib * 32};
        MadeUpHost host(shape);
        for (unsigned node = 0; node < shape.nodes; ++node) host.hugepages(node, gib, 0);
        const Facts facts = facts_of(host);
        const Topology& topology = facts.host.topology;
        const unsigned per_cache = 1 + up_to(4);
        const Hardware hardware = with_caches_of(topology, per_cache);
        Layout layout = random_layout(random, shape.nodes);

        // It fits exactly when the cores add up, on each node and in all.
        std::map<std::string, std::size_t> asked{{"node0", layout.slices[0].cores}};
        std::size_t cores = 0;
        Bytes left = gib * (32 * shape.nodes - 1) - gib * 2 * shape.nodes;  // user.slice gets 1/16.
        for (const auto& slice : layout.slices) {
            cores += slice.cores;
            if (!slice.near.empty()) asked[slice.near[0]] += slice.cores;
            left = left - slice.memory->size - gib * (slice.hugepages.empty() ? 0 : slice.hugepages.at(gib));
        }
        if (cores >= shape.nodes * shape.cores_per_node || std::ranges::any_of(asked, [&](const auto& entry) {
                return entry.second > shape.cores_per_node;
            })) {
            CHECK_REFUSED(make_plan(layout, facts, hardware), "cores");
            continue;
        }
        ++fitting;
        const Plan plan = make_plan(layout, facts, hardware);
        CpuSet given = plan.vms().cpus;
        for (const auto& slice : layout.slices) {
            const Portion& share = *plan.target.find(slice.name);
            REQUIRE((share.cpus.size() == slice.cores * shape.threads &&
                     whole_cores(topology, share.cpus) == share.cpus && (given & share.cpus).empty()));
            if (!slice.near.empty())
                REQUIRE("node" + nodes_of(topology, share.cpus).ranges() == slice.near[0]);
            for (const auto& pages : share.hugepages)
                REQUIRE(nodes_of(topology, share.cpus).contains(pages.node));
            given = given | share.cpus;
        }
        REQUIRE((given == topology.online && plan.system().cpus.contains(0) &&
                 nodes_of(topology, plan.system().cpus) == NodeSet{0}));
        REQUIRE(plan.vms().memory_max == left);
        if (const SliceNeeds& only = layout.slices[1];
            layout.slices.size() == 2 && only.near.empty() && shape.nodes > 1 &&
            only.cores <= std::min(per_cache, shape.cores_per_node)) {
            REQUIRE(std::ranges::count_if(hardware.caches, [&](const CpuSet& cache) {
                        return !(cache & plan.target.find(only.name)->cpus).empty();
                    }) == 1);
        }

        // In force, it gives the report that was shown, no warning, and no further change. So do its units
        // alone.
        MadeUpHost divided = under(plan, host);
        const Facts then = facts_of(divided);
        REQUIRE((then.capacity.allowed == plan.after.capacity.allowed &&
                 then.capacity.memory == plan.after.capacity.memory &&
                 then.capacity.offered_pools() == Bytes{}));
        REQUIRE_FALSE(any_warning(check_host(then)));
        const Plan again = make_plan(layout, then, hardware);
        REQUIRE(again.target == plan.target);
        const Capacity from_units = divided.without("/sys/fs/cgroup/machine.slice").capacity();
        REQUIRE((from_units.allowed == then.capacity.allowed && from_units.memory == then.capacity.memory));

        // A slice that shrinks keeps some of its cores, and no other moves.
        if (layout.slices.back().cores == 1) continue;
        --layout.slices.back().cores;
        const Plan smaller = make_plan(layout, then, hardware);
        for (const auto& slice : layout.slices)
            REQUIRE((smaller.target.find(slice.name)->cpus - plan.target.find(slice.name)->cpus).empty());
    }
    CHECK(fitting > 60);
}
