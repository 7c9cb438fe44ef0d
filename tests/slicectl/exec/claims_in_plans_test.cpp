#include "model/partition/plan.hpp"
#include "parsers/partition/layout.hpp"
#include "slicectl/exec/claim.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

// The poller has every CPU of its slice, so none of its threads looks pinned.
MadeUpHost with_poller() {
    return MadeUpHost({.cores_per_node = 4})
        .cpuset("system.slice", "0,8")
        .cpuset("machine.slice", "1-3,6-7,9-11,14-15")
        .cpuset("pollers.slice", "4-5,12-13")
        .process(100, "poller", "/pollers.slice/poller.service", "4-5,12-13")
        .file("/run/lock/sliceprobe/slicectl-100-100",
              claim_text({{100, 100}, "pollers.slice", "poller", {{4, 5, 12, 13}, {4, 5, 12, 13}}}));
}

std::string plan_says(const MadeUpHost& host, const std::string& layout) {
    const Plan plan = make_plan(parse_layout({"layout", layout}), facts_of(host), {});
    return fmt::format("{}{}", fmt::join(plan.refusals, "|"), fmt::join(plan.warnings, "|"));
}

}  // namespace

TEST_CASE("check names what may run on a claimed core, until a layout keeps it out") {
    CHECK(raised(with_poller(), "core-not-exclusive").empty());
    const auto host = with_poller().process(30, "bash", "/user.slice/session-1.scope", "0-15");
    CHECK_HOLDS(
        raised(host, "core-not-exclusive"),
        "warning|session-1.scope (bash, thread 30) may run on CPU 4-5,12-13, which poller.service holds");
    CHECK(plan_says(host, "[pollers.slice]\ncores = 2\n").find("core-not-exclusive") == std::string::npos);
}

TEST_CASE("a refusal says to stop the workload first, where that helps") {
    const std::string advice = "stop that workload first";
    CHECK_HOLDS(plan_says(with_poller(), "[pollers.slice]\ncores = 1\n"), advice);
    const auto pinned = with_poller().process(101, "worker", "/pollers.slice/poller.service", "4");
    const std::string moved = plan_says(pinned, "[pollers.slice]\ncpus = 6-7,14-15\n");
    CHECK_HOLDS(moved, "CPU 4 for thread worker");
    CHECK_HOLDS(moved, advice);

    const auto with_worker = [](const char* name) {
        return MadeUpHost({.cores_per_node = 4})
            .cpuset("system.slice", "0-15")
            .process(901, name, "/system.slice/web.service", "3");
    };
    const std::string layout = "[web.slice]\ncpus = 5,13\n";
    const std::string listed = layout + "services = web\n";
    CHECK_HOLDS(plan_says(with_worker("nginx"), listed), advice);
    const auto configured =
        with_worker("nginx").file("/etc/systemd/system/web.service", "[Service]\nCPUAffinity=3");
    for (const auto& said : {plan_says(with_worker("nginx"), layout),
                             plan_says(with_worker("pmd-c03"), listed), plan_says(configured, listed)})
        CHECK_HOLDS(said, "would not have; to keep that");
}

TEST_CASE("a layout takes no claimed core from its slice") {
    for (const char* cores : {"cores = 1", "cpus = 5-6,13-14"})
        CHECK_HOLDS(plan_says(with_poller(), fmt::format("[pollers.slice]\n{}\n", cores)),
                    "its exclusive claim");
    CHECK(plan_says(with_poller(), "[pollers.slice]\ncores = 3\n").find("claim") == std::string::npos);
}
