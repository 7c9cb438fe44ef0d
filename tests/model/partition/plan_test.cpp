#include "model/partition/plan.hpp"

#include <random>

#include "model/partition/harm.hpp"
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
    CHECK_REFUSED(planned("kernel-memory = 2G\n[a.slice]\nmemory = 126G"),
                  "ask for 128 GiB, and the VMs need some, but the host has 128 GiB");
    CHECK_REFUSED(planned("[a.slice]\nhugepages = 1 x 2M"), "the host has pages of 1 GiB");
    CHECK_REFUSED(planned("[a.slice]\nhugepages = 64 x 1G"), "64 GiB of hugepages on node 0");
}

TEST_CASE("the VMs' limit is what is left, with their pages where the kernel charges them") {
    const std::string text =
        "kernel-memory = 2G\n[system.slice]\nmemory = 12.5%\n[a.slice]\ncores = 2\nnear = node1\nmemory = "
        "4G\nhugepages = 4 x 1G\n[machine.slice]\nhugepages = 12 x 1G";
    const Plan plan = planned(text);
    CHECK(plan.vms().memory_max == gib * (128 - 2 - 16 - 4 - 16));
    CHECK(plan.vms().hugepages == std::vector<NodePages>{{0, gib, 6}, {1, gib, 6}});
    CHECK(under(plan, server()).capacity().nodes[1].pools[0].pages == 6);
    CHECK(warns(plan, "user.slice has no memory limit"));
    const Plan charged = planned(
        text, server().file("/proc/mounts", "c /sys/fs/cgroup cgroup2 memory_hugetlb_accounting 0 0"));
    CHECK((charged.vms().memory_max == gib * (90 + 12) &&
           charged.target.find("a.slice")->memory_max == gib * 8));
    CHECK(planned("[machine.slice]\nhugepages = 100 x 1G").settings ==
          std::vector<std::string>{"hugepages = on-top"});
}

TEST_CASE("memory without CPUs is left out, and pools that the host has stay with the VMs") {
    const Plan plan = planned("kernel-memory = 1G\n[a.slice]\nhugepages = 2 x 1G",
                              server().system("node/node1/cpulist", "").hugepages(0, gib, 10, 10));
    CHECK((plan.vms().mems == NodeSet{0} && plan.vms().memory_max == gib * (64 - 1 - 10)));
    CHECK(plan.after.capacity.nodes[0].pools[0].pages == 8);
    CHECK(planned("").vms().mems.empty());
}

TEST_CASE("a pinned core is taken last, and then apply refuses and names the VM") {
    const auto host = server().vm({.vcpus = {"8", "9"}});
    CHECK(cores_of(planned("[a.slice]\ncores = 6\nnear = node1", host), "a") == "10-15");
    const Plan plan = planned("[a.slice]\ncores = 7\nnear = node1", host);
    CHECK(warns(plan, "one-7 is pinned to CPU 8"));
    CHECK_REFUSED(refuse_harm(facts_of(host), plan.target.slices, plan.pools), "one-7 is pinned to CPU 8");
    const Plan tight = planned("[system.slice]\nmemory = 1G");
    CHECK_REFUSED(refuse_harm(facts_of(server().cgroup("system.slice/memory.current", "2147483648")),
                              tight.target.slices, {}),
                  "system.slice holds 2 GiB");
    CHECK_REFUSED(refuse_harm(facts_of(server().hugepages(0, gib, 4, 1)), {}, {{0, gib, 2}}),
                  "3 pages of 1 GiB are in use");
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
    CHECK(make_plan(parse_layout({"l", text}), facts, {}, true).changes.empty());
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
        Bytes left = gib * (32 * shape.nodes - 1);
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
            const Share& share = *plan.target.find(slice.name);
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
        REQUIRE((again.target == plan.target && again.changes.empty()));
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
