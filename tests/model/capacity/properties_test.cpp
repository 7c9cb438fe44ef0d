#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {

struct HostDice {
    std::mt19937 engine;

    unsigned below(unsigned bound) { return static_cast<unsigned>(engine() % bound); }

    template <class Set>
    Set most_of(const Set& ids) {
        return ids.where([&](unsigned) { return below(4) != 0; });
    }
};

Host random_host(HostDice& dice) {
    const Shape shape{1 + dice.below(4), 1 + dice.below(4), 1 + dice.below(4)};
    MadeUpHost files(shape);
    NodeSet nodes;
    for (unsigned node = 0; node < shape.nodes; ++node) {
        const unsigned size = dice.below(4);
        files.node_memory(node, gib * size, mib * size * dice.below(1024));
        files.hugepages(node, mib * 2, std::uint64_t{size} * dice.below(200), dice.below(200));
        nodes.insert(node);
    }
    const CpuSet present = files.read().topology.present;
    Host host =
        files.system("cpu/online", (dice.most_of(present) | CpuSet{present.highest()}).ranges()).read();
    host.slice.cpus = {dice.most_of(present), ""};
    host.slice.mems = {dice.most_of(nodes), ""};
    host.slice.memory_max = {mib * dice.below(8000), "", {}};
    host.slice.quota = {dice.below(3000), "", {}};
    host.slice.hugetlb_limits[mib * 2] = {mib * dice.below(2000), ""};
    host.charges.against_max = mib * dice.below(4000);
    return host;
}

void check_node(const ReportedNode& node, const Host& host, const Capacity& capacity) {
    const bool has_free_cpu = std::ranges::any_of(
        node.cores, [&](const ReportedCore& core) { return !(core.cpus - capacity.reserved).empty(); });
    const bool allowed = host.slice.mems && host.slice.mems->value.contains(node.id);
    if (!has_free_cpu || !allowed) CHECK(node.total + size_of(node.pools) == Bytes{});
    CHECK(node.free <= node.total);
    CHECK(NodeSet(node.by_distance).size() == host.topology.nodes.size());
    for (const auto& core : node.cores) {
        if (capacity.reserved.contains(core.cpus.lowest())) CHECK((core.cpus - capacity.reserved).empty());
        CHECK(core.cpus.size() <=
              std::ranges::min(capacity.nodes[0].cores, {}, &ReportedCore::id).cpus.size());
    }
}

}  // namespace

TEST_CASE("nothing forbidden is offered, and no report is one that crashes oned") {
    for (unsigned seed = 0; seed < 500; ++seed) {
        INFO("seed " << seed);
        HostDice dice{std::mt19937(seed)};
        const Host host = random_host(dice);
        if (!host.slice.cpus || !host.slice.memory_max || !host.slice.quota)
            throw Error("limits are missing");
        const Policy policy{.isolate = host.topology.present - dice.most_of(host.topology.present)};
        const Capacity capacity = reconcile(host, policy);

        const CpuSet permitted = (host.slice.cpus->value & host.topology.online) - policy.isolate;
        CHECK((host.topology.present - capacity.reserved - permitted).empty());
        CHECK(capacity.memory <= host.slice.memory_max->value);
        CHECK(capacity.cpu <= host.slice.quota->value);
        CHECK(capacity.offered_pools() <= host.slice.hugetlb_limits.at(mib * 2).value);
        REQUIRE_FALSE(capacity.nodes[0].cores.empty());
        for (const auto& node : capacity.nodes) check_node(node, host, capacity);
    }
}

TEST_CASE("shrinking a slice never raises its totals") {
    for (unsigned seed = 0; seed < 500; ++seed) {
        INFO("seed " << seed);
        HostDice dice{std::mt19937(seed)};
        Host host = random_host(dice);
        const Capacity before = reconcile(host, {});
        Slice& slice = host.slice;
        if (!slice.cpus || !slice.mems || !slice.memory_max || !slice.quota)
            throw Error("limits are missing");
        slice.cpus->value = dice.most_of(slice.cpus->value);
        slice.mems->value = dice.most_of(slice.mems->value);
        slice.memory_max->value = slice.memory_max->value - mib * dice.below(1000);
        slice.quota->value /= 1 + dice.below(2);
        const Capacity after = reconcile(host, {});

        CHECK(after.cpu <= before.cpu);
        CHECK(after.memory <= before.memory);
        CHECK((after.pinnable - before.pinnable).empty());
        for (std::size_t i = 0; i < after.nodes.size(); ++i)
            CHECK(after.nodes[i].total <= before.nodes[i].total);
    }
}
