#include "model/oned/update.hpp"

#include <random>

#include "parsers/opennebula/onehost.hpp"
#include "support/catch.hpp"
#include "support/made_up_host.hpp"
#include "support/oned_model.hpp"

using namespace sliceprobe;

namespace {

OnedHost sample_host(const std::string& state) {
    return parse_host_xml(read_named_file(FIXTURES "/opennebula/xeon-4114." + state + ".xml", mebibyte));
}

}  // namespace

TEST_CASE("an update is due until oned has applied the list, on 6.10 as on 7") {
    for (const std::string version : {"", "-6.10"}) {
        CHECK(update_for(sample_host("pending" + version)).purpose == "reserve 11-13,30-33");
        CHECK_FALSE(update_for(sample_host("applied" + version)).due);
    }
}

TEST_CASE("sync takes a host out of the state that aborts oned") {
    for (const std::string state : {"grown", "probe-gone"}) {
        const OnedHost host = sample_host(state);
        const HostUpdate update = update_for(host);
        CHECK(would_abort(host));
        CHECK((update.due && update.urgent));
        CHECK(update.attributes.empty() == (state == "grown"));
        CHECK_FALSE(would_abort(updated(host, update)));
    }
}

TEST_CASE("no update leaves a node open to the abort, frees a placeholder, or is due a second time") {
    std::minstd_rand random(10);  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded, to be repeatable
    const auto sign = [&] { return static_cast<std::int64_t>(random() % 3) - 1; };
    for (int round = 0; round < 2000; ++round) {
        OnedHost host{.slice = "machine.slice", .own_isolcpus = CpuSet{}, .token = "ab", .vm_ids = {0}};
        for (unsigned id = 0; id < 3; ++id) {
            OnedNode node{id, sign(), sign(), {{}}};
            for (unsigned cpu = 2 * id; cpu < 2 * id + 2; ++cpu) {
                node.cores[0].push_back({cpu, sign() - 1});
                if (random() % 3 != 0) host.own_isolcpus.insert(cpu);
                if (random() % 3 != 0) host.isolcpus.insert(cpu);
            }
            host.nodes.push_back(node);
        }
        host.listed = host.isolcpus;
        host.nodes[0].cores[0].push_back({9000, OnedThread::reserved});
        for (const HostUpdate& update : {update_for(host), release_of(host)}) {
            const OnedHost after = update.due ? updated(host, update) : host;
            REQUIRE_FALSE(would_abort(after));
            REQUIRE_FALSE(would_abort(updated(after, {})));
            REQUIRE(after.nodes[0].cores[0].back().owner == OnedThread::reserved);
        }
        const OnedHost after = updated(host, update_for(host));
        const NodeSet open = confirmation_for(host).value_or(Confirmation{}).open;
        for (const unsigned node : open) REQUIRE_FALSE((after.nodes[node].cpus() - after.isolcpus).empty());
        REQUIRE_FALSE(update_for(after).due);
        const bool caught_up = (host.own_isolcpus - compare_reservations(after, {}).reserved).empty();
        for (const auto& node : after.nodes) {
            REQUIRE(open.contains(node.id) == (caught_up && !node.is_wholly_reserved()));
        }
    }
}

TEST_CASE("an overwritten ISOLCPUS is restored, and the other writer's CPUs are named") {
    OnedHost host = updated(sample_host("applied-6.10"), {.attributes = "ISOLCPUS = \"5\""});
    CHECK(update_for(host).attributes ==
          "ISOLCPUS = \"11,12,13,30,31,32,33\"\nSLICEPROBE_DISPLACED = \"5\"\n");
    host.own_isolcpus = CpuSet{11, 12, 13, 22, 30, 31, 32, 33};
    CHECK(update_for(host).attributes ==
          "ISOLCPUS = \"11,12,13,22,30,31,32,33\"\nSLICEPROBE_DISPLACED = \"5\"\n");
    CHECK_HOLDS(update_for(host).notes.at(0), "To keep CPU 5 reserved, put 'isolate = 5,22' under [host ");
}

TEST_CASE("the confirmation has the exact pages and debts") {
    OnedHost host = sample_host("applied");
    host.token = "ab";
    host.nodes[0].pools[0].used = 7;
    host.nodes[1].usage_kib = -5;
    const Booked booked{.pages = {{0, gib, 7}}, .debts = {{1, Bytes::from_kib(5)}}};
    CHECK(confirmation_for(host) ==
          Confirmation{shape_of_report("ab", {11, 12, 13, 30, 31, 32, 33}), {0, 1}, booked});
}

TEST_CASE("a host hears of its VMs only where they crowd it, and then in steps") {
    OnedHost host{.room = {gib * 64}};
    std::set<std::size_t> steps;
    for (std::size_t vms = 1; vms <= 192; ++vms) {
        host.vm_ids.insert(static_cast<std::int64_t>(vms));
        host.allocated_memory = gib * std::min<std::size_t>(vms, 58);
        if (vms <= 58) REQUIRE(booked_on(host).crowd == Crowd{});
        host.allocated_memory = mib * 256 * vms;
        const Crowd crowd = booked_on(host).crowd;
        // Eight take 0.64 GiB, and a burst 4.6 more, which a twelfth of the room covers.
        if (vms <= 8) continue;
        REQUIRE((vms <= crowd.vms && crowd.vms <= vms + std::max<std::size_t>(3, vms / 16) &&
                 crowd.average_guest == mib * 256));
        steps.insert(crowd.vms);
    }
    // In fours from 12 to 128, and in eights from there.
    CHECK(steps.size() == 30 + 8);
}
