#include "slicectl/exec/pool_file.hpp"

#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {

// Node 0 has the cores 0-3 and node 1 has 4-7. A core's second thread is 8 higher.
Topology machine() {
    return MadeUpHost({.cores_per_node = 4}).read().topology;
}

CpuPools valid(const std::string& pools) {
    CpuPools parsed = parse_pools({"p.yaml", "pools: {" + pools + "}"});
    validate(parsed, machine());
    return parsed;
}

std::string granted(const PoolRequest& request, const CpuSet& taken = {}) {
    return grant_from(valid("exclusive: {cpus: 2-6}").pools[0], request, machine(), taken).cpus.commas();
}

}  // namespace

TEST_CASE("CPU-Pooler's files read as they are") {
    const auto pools =
        parse_pools({"p.yaml",
                     "\xef\xbb\xbfpools:\r\n  exclusive_a:\r\n    cpus : \"2, 3\"\r\n"
                     "    hyperThreadingPolicy: multiThreaded\r\n  shared_b:\r\n    cpus: 4\r\n"
                     "  rest:\r\n    cpus: 0-1\r\nnodeSelector:\r\n  nodeType: dpdk\r\n"});
    CHECK(pools.named("exclusive_a").cpus.commas() == "2,3");
    CHECK(pools.named("exclusive_a").threads == Threads::multi);
    CHECK(pools.named("shared_b").type == PoolType::shared);
    CHECK(pools.named("rest").type == PoolType::ordinary);
    CHECK_REFUSED(pools.named("x"), "exclusive_a, shared_b, rest");
}

TEST_CASE("pools that could give one core out twice are refused") {
    CHECK_REFUSED(valid("a: {cpus: 0-2}, b: {cpus: 1-3}"), "overlap on CPU 1-2");
    CHECK_REFUSED(valid("exclusive: {cpus: 2}, shared: {cpus: 10}"), "CPU 10, counting the siblings");
    CHECK_REFUSED(valid("exclusive: {cpus: '2,10'}"), "2,10, which are threads of one core");
    CHECK_REFUSED(valid("shared1: {cpus: 1}, shared2: {cpus: 2}"), "one shared pool");
    CHECK(valid("default: {cpus: 2}, shared: {cpus: 10}").pools.size() == 2);
}

TEST_CASE("malformed pool files name the cause") {
    CHECK_REFUSED(valid("exclusive: {cpus: 2, hyperThreadingPolicy: both}"), "p.yaml:1: exclusive: 'both'");
    CHECK_REFUSED(valid("a: {cpu: 2}"), "unknown key");
    CHECK_REFUSED(valid("a: {cpus: 1}, a: {cpus: 2}"), "a second pool");
    CHECK_REFUSED(valid("a: {cpus: 1, cpus: 2}"), "set twice");
    CHECK_REFUSED(valid("a: {cpus: [1"), "malformed YAML");
    CHECK_REFUSED(valid(""), "has no 'pools'");
    CHECK_REFUSED(valid("a: " + std::string(100'000, '[')), "nested");
}

TEST_CASE("cores come from one node where they fit, lowest first") {
    CHECK(granted({}) == "2");
    CHECK(granted({.count = 2}) == "2,3");
    CHECK(granted({.count = 3}) == "4,5,6");
    CHECK(granted({.count = 4}) == "2,3,4,5");
    CHECK(granted({.count = 2}, {10}) == "4,5");
    CHECK(granted({.threads = Threads::multi, .node = 1}) == "4,12");
    CHECK_REFUSED(granted({.count = 3, .node = 0}), "2 free cores on node 0");
    CHECK_REFUSED(granted({.node = 2}), "no such node");
}

TEST_CASE("an exclusive pool keeps off the VMs' cores, unless they have the whole machine") {
    const CpuPool pool = valid("exclusive: {cpus: 2-3}").pools[0];
    CHECK_REFUSED(keep_from_vms(pool, machine(), {4, 11}, "vm.slice"),
                  "CPU 3 of pool exclusive shares a core with CPU 11");
    CHECK_NOTHROW(keep_from_vms(pool, machine(), {4, 12}, "vm.slice"));
    CHECK_NOTHROW(keep_from_vms(pool, machine(), machine().online, "vm.slice"));
}
