#include "slicectl/install/work.hpp"
#include "support/catch.hpp"
#include "support/folder_machine.hpp"

using namespace sliceprobe;

namespace {

using Fault = FolderMachine::Fault;

const Payload tarball{.folder = FIXTURES "/../packaging",
                      .slicectl = FIXTURES "/../packaging/install",
                      .programs = {{"probe", "launcher"}, {"probe-x86_64", "program"}},
                      .shim = "shim",
                      .settings = "# defaults\n"};
const Payload package{.folder = "/usr/lib/sliceprobe/packaging"};
constexpr const char* usual_tree = "/var/lib/one/remotes";
constexpr const char* stock_probe = "/im/kvm-probes.d/host/system/numa_host.rb";

bool succeeds(const Work& work, FolderMachine& machine) {
    try {
        return execute(work, machine).exit_status() == 0;
    } catch (const FolderMachine::Killed&) {
        return false;
    }
}

/// Makes each call of putting something in, and of taking it out, go wrong in turn.
void try_each_call(FolderMachine& machine, const std::function<Work()>& in, const std::function<Work()>& out,
                   const std::function<void()>& check_safety) {
    const auto start = machine.snapshot();
    REQUIRE(succeeds(in(), machine));
    const auto installed = machine.snapshot();
    REQUIRE(succeeds(out(), machine));
    std::size_t faults = 0;
    for (const Fault fault : {Fault::fails_once, Fault::killed}) {
        for (std::size_t call = 0, struck = 1; struck != 0; ++call, faults += struck) {
            struck = 0;
            for (const auto* work : {&in, &out}) {
                INFO("call " << call << " of " << (work == &in ? "in" : "out"));
                machine.arm(call, fault);
                const bool succeeded = succeeds((*work)(), machine);
                REQUIRE(succeeded != machine.disarm());
                struck += succeeded ? 0 : 1;
                check_safety();
                REQUIRE(succeeds((*work)(), machine));
                REQUIRE(machine.snapshot() == (work == &in ? installed : start));
            }
        }
    }
    CHECK(faults > 40);
}

}  // namespace

TEST_CASE("whichever call of the installer fails or is killed, the tree is safe and the next run finishes") {
    FolderMachine tree({.folders = {"/etc", "/im/kvm-probes.d/host/monitor"}});
    tree.write(stock_probe, "stock", 0750);
    try_each_call(
        tree, [&] { return work_to_install(tree, tarball, tarball.settings, Canary{{{"kvm1"}}}); },
        [&] { return work_to_uninstall(tree, tarball); },
        [&] {
            const bool has_shim = tree.mode("/im/kvm-probes.d/host/system/00-sliceprobe.sh").has_value();
            REQUIRE((has_shim || tree.mode(stock_probe) == 0750U));
            for (const char* name :
                 {"/im/sliceprobe/hosts", "/im/sliceprobe/modes", "/im/sliceprobe/probe-x86_64"})
                REQUIRE((!has_shims(tree) || tree.mode(name)));
        });
}

TEST_CASE("whichever call for the timer fails or is killed, no unit lacks its program") {
    FolderMachine machine({.folders = {"/etc/systemd/system", "/usr/local/lib", "/var/lib"}});
    try_each_call(
        machine, [&] { return work_to_start_timer(machine, tarball, "/srv/remotes"); },
        [&] { return work_to_remove_timer(machine, true); },
        [&] {
            REQUIRE((!machine.mode("/etc/systemd/system/sliceprobe-sync.service") ||
                     machine.mode("/usr/local/lib/sliceprobe/slicectl")));
        });
}

TEST_CASE("the package takes the timer over from a tarball, and the layout's boot program stays") {
    for (const bool has_journal : {true, false}) {
        FolderMachine machine({.folders = {"/etc/systemd/system", "/var/lib"}});
        machine.write("/usr/local/lib/sliceprobe/layout/slicectl", "for the boot");
        const auto start = machine.snapshot();
        for (const bool uninstalls : {true, false}) {
            REQUIRE(succeeds(work_to_start_timer(machine, tarball, "/srv/remotes"), machine));
            CHECK_HOLDS(machine.file("/etc/systemd/system/sliceprobe-sync.service")->text,
                        "ExecStart=/usr/local/lib/sliceprobe/slicectl sync");
            if (!has_journal) machine.remove_file("/var/lib/sliceprobe/timer.json");
            REQUIRE(succeeds(uninstalls ? work_to_remove_timer(machine, true)
                                        : work_to_start_timer(machine, package, usual_tree),
                             machine));
            CHECK(machine.snapshot() == start);
        }
    }
}

TEST_CASE("a unit of the administrator's own comes back when the tarball's timer goes") {
    FolderMachine machine({.folders = {"/usr/local/lib", "/var/lib"}});
    machine.write("/etc/systemd/system/sliceprobe-sync.timer", "[Timer]\n", 0640);
    const auto start = machine.snapshot();
    REQUIRE(succeeds(work_to_start_timer(machine, package, usual_tree), machine));
    CHECK(machine.snapshot() == start);
    REQUIRE(succeeds(work_to_start_timer(machine, tarball, usual_tree), machine));
    REQUIRE(succeeds(work_to_remove_timer(machine, true), machine));
    CHECK(machine.snapshot() == start);
}
