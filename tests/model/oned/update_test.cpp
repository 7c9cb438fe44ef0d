#include "model/oned/update.hpp"

#include <random>

#include "parsers/opennebula/onehost.hpp"
#include "support/catch.hpp"

using namespace sliceprobe;

namespace {

OnedHost sample_host(const std::string& state) {
    return parse_host_xml(read_named_file(FIXTURES "/opennebula/xeon-4114." + state + ".xml", mebibyte));
}

/// What oned does at an update.
OnedHost updated(OnedHost host, const HostUpdate& update) {
    if (std::string_view text = update.attributes; text.starts_with("ISOLCPUS")) {
        take_until(text, '"');
        std::vector<unsigned> cpus;
        for (const auto& word : typed_words(take_until(text, '"'))) cpus.push_back(std::stoi(word));
        host.isolcpus = CpuSet(cpus);
    }
    for (auto& node : host.nodes) {
        for (auto& core : node.cores) {
            for (auto& [cpu, owner] : core) {
                if (owner < 0) owner = host.isolcpus.contains(cpu) ? OnedThread::reserved : OnedThread::free;
            }
        }
    }
    return host;
}

bool would_abort(const OnedHost& host) {
    return std::ranges::any_of(host.nodes, &OnedNode::aborts_oned);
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

TEST_CASE("no update leaves a node open to the abort, or frees a placeholder") {
    std::minstd_rand random(10);  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded, to be repeatable
    for (int round = 0; round < 2000; ++round) {
        OnedHost host{.slice = "machine.slice", .token = "ab"};
        for (unsigned id = 0; id < 3; ++id) {
            OnedNode node{id, Bytes{random() % 2}, {}, {{}}};
            for (unsigned cpu = 2 * id; cpu < 2 * id + 2; ++cpu) {
                node.cores[0].push_back({cpu, static_cast<int>(random() % 3) - 2});
                if (random() % 3 != 0) host.isolcpus.insert(cpu);
            }
            host.nodes.push_back(node);
        }
        host.nodes[0].cores[0].push_back({9000, OnedThread::reserved});
        for (const HostUpdate& update : {update_for(host), release_of(host)}) {
            const OnedHost after = update.due ? updated(host, update) : host;
            REQUIRE_FALSE(would_abort(after));
            REQUIRE(after.nodes[0].cores[0].back().owner == OnedThread::reserved);
            for (const unsigned node : update.confirmation.nodes) {
                REQUIRE_FALSE((after.nodes[node].cpus() - after.isolcpus).empty());
            }
        }
    }
}
