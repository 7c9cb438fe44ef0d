#include "slicectl/exec/claim.hpp"

#include "slicectl/exec/placement.hpp"
#include "slicectl/exec/pool_file.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

// A made-up process starts at the tick that is its id.
const Claim first_claim{{100, 100}, "exclusive", "nginx", {{4}, {0, 4}}};

bool stands(const MadeUpHost& host, const Claim& claim = first_claim) {
    return !standing_claims(host.source(), {claim}).empty();
}

MadeUpHost with_daemon() {
    return MadeUpHost()
        .process(101, "nginx", "/system.slice/a.service", "4")
        .file("/proc/101/environ", "nginx: worker");
}

}  // namespace

TEST_CASE("a damaged claim has the cores that it still names, and those that its holder is tied to") {
    const auto in_doubt = [](const std::string& cpus, const std::string& text) {
        const auto host = MadeUpHost().process(100, "testpmd", "/", cpus).source();
        return claim_in_doubt(host, {100, 100}, text).grant.cores.ranges();
    };
    CHECK(in_doubt("3", "x\ny\n") == "3");
    CHECK(in_doubt("3", "?\n2,6") == "2-3,6");
    CHECK(in_doubt("0-7", "").empty());
}

TEST_CASE("a claim stands while its holder or a process with its mark lives") {
    CHECK(stands(MadeUpHost().process(100, "nginx", "/", "4")));
    CHECK_FALSE(stands(MadeUpHost().process(100, "other", "/", "4"), {{100, 50}, "", "", first_claim.grant}));
    CHECK(stands(with_daemon().file(
        "/proc/101/limits", fmt::format("Max file locks  {}  unlimited", mark_of(first_claim.holder)))));
    CHECK(stands(with_daemon().file("/proc/101/cgroup", "0::/a.slice/slicectl-100-100.scope")));
    CHECK(stands(
        with_daemon().file("/proc/101/environ", std::string("SLICECTL_CLAIM=slicectl-100-100") + '\0')));
}

TEST_CASE("a claim does not stand for a stranger on the same CPUs") {
    CHECK_FALSE(stands(with_daemon()));
    CHECK_FALSE(stands(with_daemon().without("/proc/101/environ")));
    CHECK_FALSE(stands(with_daemon().file("/proc/101/environ", std::string("EXCLUSIVE_CPUS=4") + '\0')));
    CHECK_FALSE(stands(with_daemon().file("/proc/101/cgroup", "0::/a.slice/slicectl-100-1000.scope")));
}

TEST_CASE("a claim of release 1.0 is read, and stands while its holder lives") {
    const auto old = parse_claim({100, 100}, {"claim", "4\n0,4\nexclusive\nnginx\n"});
    REQUIRE((old && old->grant.cores == CpuSet{0, 4}));
    CHECK(stands(MadeUpHost().process(100, "nginx", "/", "4"), *old));
    CHECK_FALSE(stands(with_daemon(), *old));
}

TEST_CASE("in a service of the named slice the command stays in the service's cgroup") {
    const auto group = [](const std::string& cgroup) {
        const auto host = sound().file("/run/systemd/system/x", "").process(5, "slicectl", cgroup, "0");
        return *read_exec_facts({.slice = "system.slice"}, host.source(), 5).group;
    };
    CHECK(group("/system.slice/system-a.slice/a@1.service").stays);
    CHECK_REFUSED(group("/other.slice/a.service"), "would leave a.service");
    CHECK(group("/user.slice/user@0.service/app.slice/terminal.scope").service.empty());
}

TEST_CASE("a placement takes the first core that is not taken, and stays within the slice") {
    ExecRequest request{.slice = "system.slice",
                        .pools = parse_pools({"p", "pools: {exclusive: {cpus: '0,1'}}"}),
                        .pool = "exclusive",
                        .vm_slice = "/"};
    const ExecFacts facts = read_exec_facts(request, sound().source(), 0);
    CHECK(place(request, facts, {}).final == CpuSet{0});
    CHECK_REFUSED(place(request, facts, {4}), "CPU 1 is not among the slice's CPUs");
    request.final = CpuSet{4};
    CHECK_REFUSED(place(request, facts, {}), "not among the CPUs from the pool");
}

TEST_CASE("pools files as people type and deploy them") {
    const auto pools = [](const std::string& text, const std::string& entry = "") {
        return parse_pools({"p.yaml", text}, entry).pools;
    };
    CHECK_REFUSED(pools("pools: {a: {cpus: 11,12,13}}"), "put the list of CPUs in quotes");
    CHECK_REFUSED(pools("pools: {a: {cpus: '1', hyperThreading: multiThreaded}}"),
                  "'hyperThreading': unknown key");
    CHECK_REFUSED(pools("pools: {a: {cpus: '1'}}\n---\npools: {b: {cpus: '2'}}"), "a second document");
    CHECK_REFUSED(pools("pools: &a {<<: *a}"), "merges");
    CHECK(pools("---\npools: {a: {cpus: \u201c1\u20133\u201d}}\n---\n").at(0).cpus == CpuSet{1, 2, 3});
    CHECK(pools("base: &base {hyperThreadingPolicy: multiThreaded, cpus: '9'}\npools: {a: {<<: *base, cpus: "
                "'1'}}")
              .at(0)
              .threads == Threads::multi);

    const std::string map = "kind: ConfigMap\ndata:\n  edge.yaml: |\n    pools: {a: {cpus: '1'}}\n";
    const std::string two = map + "  core.yaml: |\n    pools: {b: {cpus: '2'}}\n";
    CHECK(pools(map).at(0).name == "a");
    CHECK_REFUSED(pools(two), "--pools 'p.yaml#edge.yaml'");
    CHECK(pools(two, "core.yaml").at(0).name == "b");
}
