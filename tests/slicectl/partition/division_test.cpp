#include "slicectl/partition/division.hpp"

#include <random>

#include "base/json.hpp"
#include "model/findings/check.hpp"
#include "output/units.hpp"
#include "parsers/partition/layout.hpp"
#include "slicectl/change/sentences.hpp"
#include "slicectl/partition/account.hpp"
#include "support/catch.hpp"
#include "support/folder_machine.hpp"

using namespace sliceprobe;

namespace {

using Snapshot = std::map<std::string, std::string>;
using Fault = FolderMachine::Fault;

constexpr const char* undo = "";
constexpr std::string_view nothing;  // Unlike empty(), a comparison shows what is there.
constexpr const char* usual_layout =
    "[system.slice]\nmemory = 1G\n[user.slice]\nmemory = 512M\n"
    "[disk.slice]\ncores = 1\nmemory = 1G\nhugepages = 4 x 2M\nservices = osd@.service\n";

void add_slice(MadeUpHost& host, const std::string& name, const std::string& cpus, const std::string& limit) {
    const auto of_root = [&](const char* file) {
        return std::string(trim(host.recording().files.at(std::string("/sys/fs/cgroup/") + file)));
    };
    host.cpuset(name, cpus.empty() ? of_root("cpuset.cpus.effective") : cpus,
                of_root("cpuset.mems.effective"));
    host.cgroup(name + "/cpuset.cpus", cpus)
        .cgroup(name + "/cpuset.mems", "")
        .cgroup(name + "/memory.max", limit);
}

/// With systemd's own groups, two interrupts, a kernel thread and a pool on each node.
MadeUpHost undivided(const Shape& shape = {2, 3, 1, gib * 8}) {
    MadeUpHost host(shape);
    const unsigned cpus = shape.nodes * shape.cores_per_node * shape.threads;
    host.cgroup("cpuset.mems.effective", shape.nodes == 1 ? "0" : "0-1");
    for (const char* name : {"system.slice", "user.slice", "init.scope", "machine.slice"})
        add_slice(host, name, "", "max");
    for (const char* path : {"/proc/irq/default_smp_affinity", "/sys/devices/virtual/workqueue/cpumask"})
        host.file(path, fmt::format("{:x}", (1U << cpus) - 1));
    host.file("/proc/irq/24/smp_affinity_list", fmt::format("0-{}", cpus - 1))
        .file("/proc/irq/25/smp_affinity_list", std::to_string(cpus - 1))
        .file("/sys/kernel/irq/25/actions", "nvme0q1");
    for (unsigned node = 0; node < shape.nodes; ++node) host.hugepages(node, mib * 2, 0);
    host.process(30, "ksmd", "/", fmt::format("0-{}", cpus - 1), true);
    return host.file("/etc/systemd/system/other.service", "")
        .file("/etc/sliceprobe/layout.conf", "")
        .file("/run/utmp", "");
}

Intent intent_for(const std::string& layout, const Machine& machine, const DivisionOptions& options = {}) {
    const Division division(machine, options);
    return layout.empty() ? division.to_undo() : division.to_apply(parse_layout({"layout", layout}));
}

/// Applies a layout, or undoes.
Account run(const std::string& layout, FolderMachine& machine, const DivisionOptions& options = {}) {
    const Intent intent = intent_for(layout, machine, options);
    try {
        return account_of(intent, enact(intent, machine));
    } catch (const FolderMachine::Killed&) {
        return {.state = "killed", .exit_status = 137};
    }
}

std::string said(const Account& account) {
    return fmt::format("{} {}: {}; {}", account.exit_status, account.state, fmt::join(account.errors, "; "),
                       account.summary);
}

/// Empty where they are the same.
std::string difference(const Snapshot& first, const Snapshot& second) {
    std::vector<std::pair<std::string, std::string>> entries;
    std::ranges::set_symmetric_difference(first, second, std::back_inserter(entries));
    return entries.empty() ? "" : fmt::format("{}", entries);
}

std::string warnings_not_shown(const Plan& plan, const Machine& machine) {
    std::string names;
    const auto shown = fmt::to_string(fmt::join(plan.warnings, "\n"));
    for (const auto& finding : findings_of(read_partition_facts(machine.source(), {}))) {
        if (finding.counts() &&
            shown.find(fmt::format("will warn of {}:", finding.name)) == std::string::npos)
            names += fmt::format("{}: {}\n", finding.name, finding.evidence);
    }
    return names;
}

struct Dice {
    std::minstd_rand random;

    unsigned below(unsigned count) { return static_cast<unsigned>(random() / 16 % count); }

    MadeUpHost host() {
        const Shape shape{1 + below(2), 5, 1, gib * 8};
        MadeUpHost host = undivided(shape);
        if (below(2) == 0) add_slice(host, "machine.slice", "1-3", "4294967296");
        if (below(2) == 0) add_slice(host, "system.slice", "0-1", "3221225472");
        if (below(3) == 0) add_slice(host, "fast.slice", "4", below(2) == 0 ? "max" : "536870912");
        if (below(3) == 0)
            host.slice("memory.high", "1073741824").slice("memory.events", "max 1\noom_kill 1");
        if (below(3) == 0) host.system("cpu/isolated", "3-4");
        if (below(3) == 0) host.vm({.vcpus = {"3"}});
        const unsigned pages = below(3) * 6;
        return host.hugepages(0, mib * 2, pages, pages);
    }

    std::string layout() {
        std::string text = below(4) == 0 ? "interrupts = leave\n" : "";
        if (below(4) == 0) text += "kernel-memory = 10M\n";
        text += fmt::format("[system.slice]\ncores = 1\n{}", below(3) == 0 ? "" : "memory = 1G\n");
        if (below(4) != 0) {
            text +=
                fmt::format("[s{}.slice]\ncores = {}\nmemory = 512M\nhugepages = {} x 2M\nservices = d{}\n",
                            below(2), 1 + below(2), below(9), below(2));
        }
        return below(2) == 0 ? text : text + fmt::format("[machine.slice]\nhugepages = {} x 2M\n", below(5));
    }
};

/// Makes each call of one run go wrong in turn. `from` is the layout that is in force before it.
std::size_t try_each_call(const MadeUpHost& host, const std::string& from, const std::string& to,
                          Fault fault) {
    FolderMachine machine(host.recording());
    const Snapshot start = machine.snapshot();
    REQUIRE(run(from, machine).exit_status == 0);
    const Snapshot before = machine.snapshot();
    REQUIRE(run(to, machine).exit_status == 0);
    const Snapshot wanted = machine.snapshot();
    REQUIRE(run(undo, machine).exit_status == 0);
    REQUIRE(difference(machine.snapshot(), start).empty());

    for (std::size_t call = 0;; ++call) {
        run(from, machine);
        machine.calls.clear();
        machine.arm(call, fault);
        const Account account = run(to, machine);
        if (!machine.disarm()) return call;
        INFO(machine.calls.at(call) << ", fault " << static_cast<int>(fault) << ": " << said(account));
        REQUIRE(account.exit_status != 0);
        if (account.state == "unchanged") REQUIRE(difference(machine.snapshot(), before) == nothing);
        // Either way out must work: going on, and going back.
        if (call % 3 != 0) {
            REQUIRE(run(to, machine).exit_status == 0);
            REQUIRE(difference(machine.snapshot(), wanted) == nothing);
        }
        REQUIRE(run(undo, machine).exit_status == 0);
        REQUIRE(difference(machine.snapshot(), start) == nothing);
    }
}

}  // namespace

TEST_CASE("whichever call fails or is killed, the host is wholly old or the next run finishes") {
    Dice dice{std::minstd_rand(21)};
    std::size_t faults = 0;
    for (const Fault fault : {Fault::fails_once, Fault::keeps_failing, Fault::killed}) {
        const MadeUpHost host = dice.host();
        const std::string first = dice.layout();
        const std::string second = dice.layout();
        INFO(first << "then\n" << second);
        faults += try_each_call(host, undo, first, fault) + try_each_call(host, first, second, fault) +
                  try_each_call(host, second, undo, fault);
    }
    CHECK(faults > 200);
}

TEST_CASE("on random hosts apply does what it listed, shows each warning first, and undo gives the start") {
    Dice dice{std::minstd_rand(5)};
    for (int round = 0; round < 25; ++round) {
        FolderMachine machine(dice.host().recording());
        const Snapshot start = machine.snapshot();
        for (const auto& layout : {dice.layout(), dice.layout()}) {
            INFO(round << '\n' << layout);
            const Intent intent = intent_for(layout, machine);
            const Account account = run(layout, machine);
            REQUIRE(account.errors == intent.refusals);
            REQUIRE(account.changes == account_of_dry_run(intent).changes);
            if (!intent.refusals.empty()) continue;
            REQUIRE(warnings_not_shown(*intent.plan, machine) == nothing);
            machine.calls.clear();
            REQUIRE(run(layout, machine).changes.empty());
            REQUIRE(std::ranges::none_of(machine.calls,
                                         [](const auto& call) { return !call.starts_with("remove /run"); }));
        }
        REQUIRE(run(undo, machine).exit_status == 0);
        REQUIRE(difference(machine.snapshot(), start) == nothing);
    }
}

TEST_CASE("while systemd cannot reload, the limits are restored and the first error is kept") {
    FolderMachine machine(undivided().recording());
    const Snapshot kernel = machine.snapshot("/sys");
    machine.failing = {"daemon-reload", "remove /etc/systemd/system/user.slice.d/"};
    CHECK_HOLDS(said(run(usual_layout, machine)),
                "2 unfinished: cannot systemctl daemon-reload; cannot remove");
    CHECK(difference(machine.snapshot("/sys"), kernel) == nothing);
}

TEST_CASE("a kernel that does not follow, or a pool that does not shrink, leaves the host as it was") {
    FolderMachine machine(undivided().hugepages(1, mib * 2, 8, 8).recording());
    const Snapshot start = machine.snapshot();
    machine.kernel = [](const std::string& path, std::string& value) {
        if (path.ends_with("node1/hugepages/hugepages-2048kB/nr_hugepages")) value = "8";
        if (path.ends_with("disk.slice/cpuset.cpus")) value = "5";
        return 0;
    };
    CHECK_HOLDS(said(run("[machine.slice]\nhugepages = 2 x 2M", machine)),
                "2 unchanged: node 1 has 8 pages of 2 MiB, not 1");
    CHECK_HOLDS(said(run(usual_layout, machine)),
                "2 unchanged: the kernel did not follow: disk.slice has CPU 5, not 1");
    CHECK(difference(machine.snapshot(), start) == nothing);
}

TEST_CASE("a pool that cannot grow is no success, and an interrupt that the kernel manages is no failure") {
    FolderMachine machine(undivided().recording());
    bool fragmented = true;
    machine.kernel = [&](const std::string& path, std::string& value) {
        if (fragmented && path.ends_with("nr_hugepages")) value = "3";
        return path.starts_with("/proc/irq/25/") ? EIO : 0;
    };
    const Account account = run(usual_layout, machine);
    CHECK_HOLDS(said(account), "1 partial: node 0 has 3 pages of 2 MiB, not 4");
    CHECK_HOLDS(account.notes.at(0), "nvme0q1 (IRQ 25)");
    fragmented = false;
    CHECK(run(usual_layout, machine).exit_status == 0);
    CHECK(run(usual_layout, machine).changes.empty());
    CHECK(run(undo, machine).exit_status == 0);
}

TEST_CASE("where the kernel cannot empty a cpuset, an undo leaves no new warning") {
    FolderMachine machine(undivided().recording());
    machine.kernel = [](const std::string& path, const std::string& value) {
        return path.ends_with("cpuset.cpus") && value.empty() ? ENOSPC : 0;
    };
    REQUIRE(run(usual_layout, machine).exit_status == 0);
    REQUIRE(run(undo, machine).exit_status == 0);
    CHECK(machine.knob("/sys/fs/cgroup/system.slice/cpuset.cpus") == "0-5");
    CHECK(warnings_not_shown({}, machine) == nothing);
}

TEST_CASE("undo follows the administrator's own units, and is refused where they would harm") {
    FolderMachine machine(undivided().vm({.vcpus = {"5"}}).recording());
    REQUIRE(run(usual_layout, machine).exit_status == 0);
    const std::string own = "/etc/systemd/system.control/machine.slice.d/50-AllowedCPUs.conf";
    machine.write(own, "[Slice]\nAllowedCPUs=1-4\n");
    CHECK_HOLDS(said(run(undo, machine)), "2 unchanged: one-7 is pinned to CPU 5");
    machine.write(own, "[Slice]\nAllowedCPUs=3-5\n");
    CHECK(run(undo, machine).exit_status == 0);
    CHECK(machine.knob("/sys/fs/cgroup/machine.slice/cpuset.cpus") == "3-5");
}

TEST_CASE("a slice that leaves the layout gets its earlier cores back, and the VMs do not") {
    MadeUpHost host = undivided();
    add_slice(host, "disk.slice", "5", "1073741824");
    FolderMachine machine(host.recording());
    REQUIRE(run("[disk.slice]\ncpus = 1-2\nmemory = 2G", machine).exit_status == 0);
    REQUIRE(run("[system.slice]", machine).exit_status == 0);
    CHECK(machine.knob("/sys/fs/cgroup/disk.slice/cpuset.cpus") == "5");
    CHECK(machine.knob("/sys/fs/cgroup/machine.slice/cpuset.cpus") == "1-4");
}

TEST_CASE("a damaged journal stops an undo but no boot, and a later one is never overwritten") {
    FolderMachine machine(undivided().recording());
    REQUIRE(run(usual_layout, machine).exit_status == 0);
    const std::string journal = "/etc/sliceprobe/applied/journal.json";
    machine.write(journal, R"({"format": "sliceprobe-journal", "version": 2})");
    CHECK_REFUSED(run(usual_layout, machine), "journal.json: was written by a newer slicectl");
    machine.write(journal, R"({"format": "sliceprobe-journal", "version": 1, "files": {"/../x": null}})");
    CHECK_HOLDS(said(run(undo, machine)), "2 unchanged: " + machine.root() + journal);
    const Account account = run(usual_layout, machine, {.booting = true});
    CHECK(account.exit_status == 0);
    CHECK_HOLDS(account.warnings.back(), "journal.json");
    CHECK(run(undo, machine).exit_status == 0);
    CHECK_FALSE(machine.source().has_folder("/etc/sliceprobe/applied"));
}

TEST_CASE("the boot program comes before the units that run it, and goes after them") {
    FolderMachine machine(undivided().file("/usr/local/lib/sliceprobe/slicectl", "the timer's").recording());
    const Snapshot start = machine.snapshot();
    const std::string program = "/usr/local/lib/sliceprobe/layout/slicectl";
    const auto is_before = [&](const std::string& first, const std::string& second) {
        const auto later = std::ranges::find(machine.calls, second);
        return later != machine.calls.end() && std::ranges::find(machine.calls, first) < later;
    };
    REQUIRE(run(usual_layout, machine, {.program = {program, Content{"program", 0755}}}).exit_status == 0);
    CHECK(machine.mode(program) == 0755U);
    REQUIRE(run(undo, machine).exit_status == 0);
    for (const auto& [first, second] : {std::pair{program, std::string(boot_unit)},
                                        {drop_in_of("multi-user.target"), drop_in_of("init.scope")}})
        CHECK(is_before("put " + first, "put " + second));
    CHECK(is_before(std::string("remove ") + boot_unit, "remove " + drop_in_of("init.scope")));
    CHECK(is_before(std::string("remove ") + boot_unit, "remove " + program));
    CHECK(difference(machine.snapshot(), start) == nothing);
}

TEST_CASE("hosts that release 1.1 divided, or was killed on, boot and undo") {
    for (const std::string sample : {"finished", "killed"}) {
        for (const bool boots : {true, false}) {
            INFO(sample << ' ' << boots);
            MadeUpHost host = undivided({2, 2, 2});
            Recording files{
                .files = parse_json(read_named_file(FIXTURES "/recorded/systemd-libvirt.json", mebibyte))
                             .at("files")};
            for (const auto& [path, text] : host.recording().files) {
                if (path.find("/irq/") != std::string::npos || path.find("init.scope") != std::string::npos ||
                    path.ends_with("/cpumask") || path.starts_with("/etc/") || path.starts_with("/run/"))
                    files.files[path] = text;
            }
            FolderMachine machine(files);
            const Snapshot start = machine.snapshot();
            const File changed = read_named_file(FIXTURES "/stored-9cdfdc6/" + sample + ".txt", mebibyte);
            for (std::string_view rest = changed.text; !rest.empty();) {
                const auto header = take_line(rest);
                const auto text = rest.substr(0, rest.find("==> /"));
                const std::string path(header.substr(4, header.size() - 8));
                machine.write(path, std::string(text));
                if (path.ends_with("/nr_hugepages"))
                    machine.write(folder_of(path) + "/free_hugepages", std::string(text));
                rest.remove_prefix(text.size());
            }
            if (boots) {
                const std::string vms = "/etc/systemd/system/machine.slice.d";
                const Snapshot units = machine.snapshot(vms);
                CHECK(run(machine.file(applied_layout_file)->text, machine, {.booting = true}).exit_status ==
                      0);
                if (sample == "finished") CHECK(difference(machine.snapshot(vms), units) == nothing);
                CHECK(machine.knob("/sys/fs/cgroup/storage.slice/cpuset.cpus.effective") == "4-5");
            }
            CHECK_HOLDS(said(run(undo, machine)), "0 undone");
            CHECK(difference(machine.snapshot(), start) == nothing);
        }
    }
}

TEST_CASE("apply mends a record that is damaged or later, and undo does without it") {
    FolderMachine machine(undivided().recording());
    const Snapshot start = machine.snapshot();
    REQUIRE(run(usual_layout, machine).exit_status == 0);
    const Snapshot applied = machine.snapshot();
    const std::string record(Applied::file);
    for (const char* text : {"", "{\"format\"", R"({"format": "sliceprobe-applied", "version": 9})"}) {
        machine.write(record, text);
        CHECK(run(usual_layout, machine).exit_status == 0);
        CHECK(difference(machine.snapshot(), applied) == nothing);
    }
    machine.write(record, "[");
    CHECK(run(undo, machine).exit_status == 0);
    CHECK(difference(machine.snapshot(), start) == nothing);
}

TEST_CASE("interrupts keep off storage cores and the administrator's bans, however many there are") {
    MadeUpHost host = undivided();
    host.file("/usr/lib/systemd/system/irqbalance.service",
              "[Service]\nEnvironment=\"IRQBALANCE_ARGS=-t 5\"\nEnvironmentFile=-/etc/default/irqbalance")
        .file("/etc/default/irqbalance", "# IRQBALANCE_BANNED_CPUS=ff\nIRQBALANCE_BANNED_CPULIST=\"0\"")
        .file("/sys/bus/pci/devices/0000:81:00.0/numa_node", "1");
    for (int irq = 100; irq < 400; ++irq) {
        host.file(fmt::format("/sys/bus/pci/devices/0000:81:00.0/msi_irqs/{}", irq), "msix")
            .file(fmt::format("/proc/irq/{}/smp_affinity_list", irq), "0-5");
    }
    host.file("/proc/irq/24/smp_affinity_list", "3")
        .process(31, "irq/24-eth0", "/", "0-5", true)
        .process(32, "drbd0", "/", "4", true);
    FolderMachine machine(host.recording());
    const Snapshot start = machine.snapshot();
    REQUIRE(run("[system.slice]\ncores = 2\n[disk.slice]\ncpus = 3\nnear = 81:00.0\n", machine).exit_status ==
            0);
    CHECK(machine.knob("/proc/irq/24/smp_affinity_list") == "1");
    CHECK(machine.knob("/proc/irq/399/smp_affinity_list") == "3");
    const std::string settings = machine.file(irqbalance_file)->text;
    CHECK_HOLDS(settings, "IRQBALANCE_BANNED_CPULIST=0,2-5\n");
    CHECK_HOLDS(settings, "IRQBALANCE_ARGS=\"-t 5 --banirq=100 ");
    CHECK_HOLDS(settings, " --banirq=399\"\n");
    for (const auto& [thread, cpus] : {std::pair{"30", "\t0-1\n"}, {"31", "\t0-5\n"}, {"32", "\t4\n"}})
        CHECK_HOLDS(machine.file(fmt::format("/proc/{}/status", thread))->text, cpus);
    REQUIRE(run(undo, machine).exit_status == 0);
    CHECK(difference(machine.snapshot(), start) == nothing);
}

TEST_CASE("where a change of a cpuset resets pins, each that still fits is as it was") {
    MadeUpHost host = undivided();
    host.process(900, "fits", "/system.slice/a.service", "1")
        .process(901, "wide", "/system.slice/b.service", "1-3")
        .process(902, "free", "/system.slice/c.service", "0-5")
        .process(903, "whole", "/system.slice/d.service", "0-1")
        .process(904, "waits", "/system.slice/osd@0.service", "2");
    const std::string layout =
        "[system.slice]\ncpus = 0-1\n[disk.slice]\ncpus = 2\nservices = osd@.service\n";
    FolderMachine machine(host.recording());
    machine.forgets_pins = true;
    const auto pins = [&] {
        std::string text;
        for (int thread = 900; thread <= 904; ++thread) text += machine.cpus_of(thread) + ' ';
        return text;
    };
    const std::string at_start = "1 1-3 0-5 0-1 2 ";
    const std::string divided = "1 1 0-1 0-1 0-1 ";
    for (const Fault fault : {Fault::fails_once, Fault::killed}) {
        for (std::size_t call = 0;; ++call) {
            INFO(call << ", fault " << static_cast<int>(fault));
            machine.arm(call, fault);
            const Account account = run(layout, machine);
            if (!machine.disarm()) break;
            REQUIRE(account.exit_status != 0);
            if (account.state == "unchanged") REQUIRE(pins() == at_start);
            REQUIRE(run(layout, machine).exit_status == 0);
            REQUIRE(pins() == divided);
            REQUIRE(run(undo, machine).exit_status == 0);
            REQUIRE(pins() == at_start);
        }
        REQUIRE(pins() == divided);
        REQUIRE(run(undo, machine).exit_status == 0);
        REQUIRE(pins() == at_start);
    }
}

TEST_CASE("an undo keeps the pins that were made under the layout, and follows no id that is used again") {
    FolderMachine machine(undivided()
                              .process(900, "ends", "/system.slice/a.service", "0-1")
                              .process(901, "moves", "/system.slice/b.service", "0")
                              .file("/etc/systemd/system/osd@.service", "[Service]\nCPUAffinity=2-3")
                              .recording());
    machine.forgets_pins = true;
    REQUIRE(run("[system.slice]\ncpus = 0-1\n[disk.slice]\ncpus = 2\nservices = osd@.service", machine)
                .exit_status == 0);
    MadeUpHost later;
    later.process(900, "new", "/system.slice/a.service", "0-1")
        .file("/proc/900/task/900/stat", "900 (new) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 5000 0")
        .process(901, "moves", "/system.slice/b.service", "1")
        .process(902, "osd", "/disk.slice/osd@1.service", "2")
        .process(903, "pmd-c02/id:9", "/disk.slice/ovs-vswitchd.service", "2")
        .process(904, "free", "/disk.slice/ovs-vswitchd.service", "2");
    for (const auto& [path, text] : later.recording().files) {
        if (path.starts_with("/proc/9")) machine.write(path, text);
    }
    REQUIRE(run(undo, machine).exit_status == 0);
    for (const auto& [thread, cpus] :
         {std::pair{900, "0-5"}, {901, "1"}, {902, "2-3"}, {903, "2"}, {904, "0-5"}})
        CHECK(machine.cpus_of(thread) == cpus);
}

TEST_CASE("a kernel that keeps pins itself is left to do so") {
    for (const auto& [release, cpus] :
         {std::pair{"5.14.0-70.el9", "1"}, {"6.1.0-40-amd64", "1"}, {"6.2.0", "0-1"}, {"6.12.9", "0-1"}}) {
        FolderMachine machine(undivided()
                                  .process(900, "tied", "/system.slice/a.service", "1")
                                  .file("/proc/sys/kernel/osrelease", release)
                                  .recording());
        machine.forgets_pins = true;
        REQUIRE(run("[system.slice]\ncpus = 0-1", machine).exit_status == 0);
        CHECK(machine.cpus_of(900) == cpus);
    }
}

TEST_CASE("a kernel thread that each reload starts anew is no change") {
    FolderMachine machine(undivided().recording());
    REQUIRE(run(usual_layout, machine).exit_status == 0);
    const auto changes_after = [&](const char* thread) {
        const MadeUpHost later = MadeUpHost().process(90, thread, "/", "0-5", true);
        for (const auto& [path, text] : later.recording().files) {
            if (path.starts_with("/proc/90/")) machine.write(path, text);
        }
        return account_of_dry_run(intent_for(usual_layout, machine)).changes.size();
    };
    CHECK(changes_after("psimon") == 0);
    CHECK(changes_after("jbd2/sdb-8") == 1);
}

TEST_CASE("apply gives a VM its helpers before their old slice gets a limit") {
    const std::string emulator = R"(/machine.slice/machine-qemu\x2d8\x2done\x2d7.scope/libvirt/emulator)";
    MadeUpHost host = undivided().vm({}).file("/proc/7000/cgroup", "0::" + emulator);
    host.process(7200, "kvm-pit/7000", "/", "0-5", true)
        .file("/sys/fs/cgroup" + emulator + "/cgroup.procs", "");
    FolderMachine machine(host.recording());
    const auto changes = run(usual_layout, machine).changes;
    const auto move = std::ranges::find(changes, "move kvm-pit/7000 (7200) of one-7 to machine.slice");
    CHECK(std::find(move, changes.end(), "system.slice: memory from no limit to 1 GiB") != changes.end());
    CHECK(machine.knob("/sys/fs/cgroup" + emulator + "/cgroup.procs") == "7200");
}

TEST_CASE("a domain that was defined since the apply does not keep a boot from following new hardware") {
    FolderMachine machine(undivided().recording());
    REQUIRE(run(usual_layout, machine).exit_status == 0);
    machine.write("/etc/libvirt/qemu/web.xml",
                  "<domain><name>web</name><memory>1024</memory><vcpu cpuset='2'>1</vcpu></domain>");
    CHECK_HOLDS(said(run("[disk.slice]\ncpus = 2", machine)),
                "2 unchanged: web has its vCPU 0 pinned to CPU 2");
    CHECK(run("[disk.slice]\ncpus = 2", machine, {.booting = true}).exit_status == 0);
}

TEST_CASE("services that would not fit in the slice that they move to are named") {
    const auto said_of = [](Bytes each) {
        MadeUpHost host = undivided();
        for (const std::string unit : {"system.slice/osd@0.service", "system.slice/osd@1.service"})
            host.cgroup(unit + "/memory.current", std::to_string(each.count))
                .cgroup(unit + "/memory.stat", "anon 0");
        FolderMachine machine(host.recording());
        return as_text(run(usual_layout, machine));
    };
    CHECK_HOLDS(said_of(mib * 768), "The services that move to disk.slice hold 1.5 GiB");
    CHECK_HOLDS(said_of(mib * 512), "osd@1.service moves to disk.slice when you restart it.");
    CHECK(said_of(mib * 512).find("The services that move") == std::string::npos);
}

TEST_CASE("the late unit takes back what tuned has set, and an undo returns to that") {
    FolderMachine machine(undivided().recording());
    const std::string mask = "/sys/devices/virtual/workqueue/cpumask";
    REQUIRE(run(usual_layout, machine).exit_status == 0);
    machine.write(mask, "f\n");
    REQUIRE(run(usual_layout, machine, {.booting = true}).exit_status == 0);
    CHECK(machine.knob(mask) == "1");
    REQUIRE(run(undo, machine).exit_status == 0);
    CHECK(machine.knob(mask) == "f");
}

TEST_CASE("the proposed layout strands no pinned thread and no service") {
    std::minstd_rand random(23);
    for (int round = 0; round < 30; ++round) {
        MadeUpHost host = undivided({2, 6, 2, gib * 16});
        for (unsigned id = 900; id < 903; ++id) {
            const std::string cpu = std::to_string(random() % 24);
            const std::string unit = fmt::format("app{}.service", random() % 3);
            const auto kind = random() % 3;
            if (kind == 0) host.file("/etc/systemd/system/" + unit, "[Service]\nCPUAffinity=" + cpu);
            if (kind != 0)
                host.process(id, "poll", kind == 1 ? "/system.slice/" + unit : "/user.slice/session-1.scope",
                             cpu);
        }
        const FolderMachine machine(host.recording());
        const std::string proposal = Division(machine, {}).proposal();
        INFO(proposal);
        REQUIRE(intent_for(proposal, machine).refusals.empty());
    }
}
