// What runs on a host, or must start later, goes on as it did or is named in the plan.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <random>

#include "model/partition/plan.hpp"
#include "output/units.hpp"
#include "parsers/kernel/hardware.hpp"
#include "parsers/libvirt/definitions.hpp"
#include "parsers/partition/layout.hpp"
#include "parsers/source/tracing_source.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

constexpr const char* system_section = "[system.slice]\ncores = 1\nmemory = 2G\n[user.slice]\nmemory = 1G\n";
constexpr const char* emulator_of_vm =
    R"(/machine.slice/machine-qemu\x2d8\x2done\x2d7.scope/libvirt/emulator)";

/// One node of 32 GiB, whose eight CPUs are a core each.
MadeUpHost eight_cpus() {
    return MadeUpHost({1, 8, 1, gib * 32})
        .cpuset("system.slice", "0-7", "0")
        .cpuset("machine.slice", "0-7", "0");
}

MadeUpHost with_domain(MadeUpHost host, const std::string& name, const std::string& inside,
                       bool autostart = true, unsigned gibibytes = 1) {
    const std::string path = fmt::format("/etc/libvirt/qemu/{}.xml", name);
    host.file(path, fmt::format(
                        "<!-- WARNING -->\n<domain><name>{}</name><memory unit='GiB'>{}</memory>{}</domain>",
                        name, gibibytes, inside));
    return autostart ? host.link(fmt::format("/etc/libvirt/qemu/autostart/{}.xml", name), path) : host;
}

Plan plan_with(const MadeUpHost& host, const std::string& sections, bool overcommit = false) {
    const Facts facts = facts_of(host);
    return make_plan(parse_layout({"layout", system_section + sections}), facts,
                     read_hardware(host.source(), facts.host.topology), {.overcommit = overcommit});
}

std::string lines_of(const std::vector<std::string>& sentences) {
    return fmt::to_string(fmt::join(sentences, "\n"));
}

std::string disk_on(const std::string& cpus) {
    return "[disk.slice]\nmemory = 1G\nservices = osd@.service\ncpus = " + cpus + '\n';
}

/// The host once `apply` has put that plan in force.
MadeUpHost divided_by(MadeUpHost host, const Plan& plan) {
    for (const auto& share : plan.target.slices) {
        host.cpuset(share.name, share.cpus.ranges(), "0")
            .cgroup(share.name + "/memory.max",
                    share.memory_max ? std::to_string(share.memory_max->count) : "max");
    }
    return host.file(std::string(Applied::file), as_json(plan.target));
}

MadeUpHost holding_pages(MadeUpHost host, unsigned pid, const std::string& name, const std::string& cgroup,
                         Bytes size) {
    return host.process(pid, name, cgroup, "0-7")
        .file(fmt::format("/proc/{0}/task/{0}/status", pid),
              fmt::format("Name:\t{}\nHugetlbPages:\t{} kB\nCpus_allowed_list:\t0-7", name, size.kib()));
}

}  // namespace

TEST_CASE("a plan that would take the last CPU of a defined domain's pin is refused") {
    for (const auto& [inside, pin] : std::vector<std::pair<std::string, std::string>>{
             {"<vcpu>2</vcpu><cputune><vcpupin vcpu='1' cpuset='1-2,^2'/></cputune>", "its vCPU 1 pinned"},
             {"<vcpu current='1'>2</vcpu><cputune><vcpupin vcpu='1' cpuset='1'/></cputune>",
              "its unplugged vCPU 1 pinned"},
             {"<vcpu current='2' cpuset='1'>3</vcpu><vcpus><vcpu id='0' enabled='yes'/><vcpu id='1' "
              "enabled='no'/>"
              "<vcpu id='2' enabled='yes'/></vcpus>",
              "its vCPU 0,2 pinned"},
             {"<vcpu cpuset='1'>1</vcpu><cputune><vcpupin vcpu='0' cpuset='5'/></cputune>",
              "its emulator pinned"},
             {"<cputune><iothreadpin iothread='2' cpuset='1'/></cputune>", "its iothread2 pinned"}}) {
        INFO(inside);
        const auto host = with_domain(eight_cpus(), "web", inside);
        const Plan taking = plan_with(host, disk_on("1"));
        CHECK_HOLDS(lines_of(taking.refusals), "web has " + pin + " to CPU 1");
        CHECK_HOLDS(raised(divided_by(host, taking), "domain-pin-outside"), "warning|web has ");
        const Plan choosing = plan_with(host, "[disk.slice]\ncores = 1");
        CHECK(choosing.target.find("disk.slice")->cpus == CpuSet{2});
        CHECK(lines_of(choosing.refusals).empty());
        CHECK(raised(divided_by(host, choosing), "domain-pin-outside").empty());
        // What is amiss already neither stops the next apply nor moves a slice.
        const Plan again = plan_with(divided_by(host, taking), "[disk.slice]\ncores = 1");
        CHECK(lines_of(again.refusals).empty());
        CHECK(again.target.find("disk.slice")->cpus == CpuSet{1});
    }
}

TEST_CASE("a pin that only shrinks is named, and check warns where the emulator is left on a vCPU") {
    const auto defined =
        with_domain(eight_cpus(), "web",
                    "<cputune><vcpupin vcpu='0' cpuset='2'/><emulatorpin cpuset='1-2'/></cputune>", false);
    const auto running =
        eight_cpus().vm({.vcpus = {"2"}}).cgroup(std::string(emulator_of_vm + 1) + "/cpuset.cpus", "1-2");
    for (const auto& host : {defined, running}) {
        const Plan plan = plan_with(host, disk_on("1"));
        CHECK(lines_of(plan.refusals).empty());
        CHECK_HOLDS(lines_of(plan.warnings),
                    " has its emulator pinned to CPU 1-2, and keeps only CPU 2 for it.");
        CHECK_HOLDS(raised(divided_by(host, plan), "domain-pin-outside"),
                    "has only CPU 2, where a vCPU is pinned");
    }
    const auto wide = with_domain(eight_cpus(), "web", "<vcpu cpuset='1-3'>4</vcpu>");
    const Plan plan = plan_with(wide, disk_on("1"));
    CHECK_HOLDS(lines_of(plan.warnings),
                "web has its vCPU 0-3 pinned to CPU 1-3, and keeps only CPU 2-3 for it");
    CHECK(raised(divided_by(wide, plan), "domain-pin-outside").empty());
    CHECK_HOLDS(
        lines_of(
            plan_with(eight_cpus().process(900, "worker", "/system.slice/a.service", "0-3"), "").warnings),
        "a.service keeps only CPU 0 of 0-3 for thread worker (900).");
}

TEST_CASE("while enough cores are in no single-core pin, a plan takes none that is") {
    std::minstd_rand random(31);
    for (int round = 0; round < 40; ++round) {
        MadeUpHost host = with_domain(eight_cpus(), "wide", "<vcpu cpuset='1-7'>2</vcpu>");
        CpuSet pinned;
        for (int each = 0; each < 4; ++each) {
            const auto cpu = static_cast<unsigned>(1 + random() / 16 % 7);
            pinned.insert(cpu);
            host = with_domain(host, fmt::format("vm{}", each),
                               fmt::format("<vcpu cpuset='{}'>1</vcpu>", cpu), each % 2 == 0);
        }
        const Plan plan = plan_with(host, fmt::format("[disk.slice]\ncores = {}", 7 - pinned.size()));
        INFO(pinned.ranges());
        REQUIRE((plan.target.find("disk.slice")->cpus & pinned).empty());
        REQUIRE(lines_of(plan.refusals).empty());
    }
}

TEST_CASE("a running domain's unplugged vCPUs are read from libvirt's record") {
    const auto pins = [](const std::string& vcpu) {
        const auto domain = parse_unplugged_vcpus(
            {"one-7.xml", "<domstatus><domain><name>one-7</name><memory>1024</memory>" + vcpu +
                              "<cputune><vcpupin vcpu='0' cpuset='4'/><vcpupin vcpu='1' "
                              "cpuset='5'/></cputune></domain></domstatus>"});
        return domain ? fmt::format("{} {} {}", domain->pins.size(), domain->pins[0].threads,
                                    domain->pins[0].cpus.ranges())
                      : "";
    };
    CHECK(pins("<vcpu current='1'>2</vcpu>") == "1 unplugged vCPU 1 5");
    CHECK(pins("<vcpu current='2'>3</vcpu>").empty());
    CHECK(pins("<vcpu>2</vcpu>").empty());
}

TEST_CASE("each defined domain must still fit, and those that start at boot must fit together") {
    const std::string limit = "[machine.slice]\nmemory = 10G\n";
    const auto two = [](bool autostart) {
        return with_domain(with_domain(eight_cpus(), "a", "", true, 6), "b", "", autostart, 6);
    };
    CHECK_HOLDS(lines_of(plan_with(two(true), limit).refusals),
                "the set of autostart domains (a, b) could no longer start");
    CHECK(lines_of(plan_with(two(false), limit).refusals).empty());
    CHECK(lines_of(plan_with(two(true), limit, true).refusals).empty());
    CHECK_HOLDS(lines_of(plan_with(with_domain(eight_cpus(), "big", "", false, 12), limit).refusals),
                "big could no longer start");
    CHECK(lines_of(plan_with(with_domain(eight_cpus(), "never", "", true, 64), limit).refusals).empty());

    const auto paged = with_domain(eight_cpus().hugepages(0, mib * 2, 512, 512), "db",
                                   "<memoryBacking><hugepages/></memoryBacking>");
    CHECK(lines_of(plan_with(paged, "").refusals).empty());
    for (const char* sections : {"[machine.slice]\nhugepages = 511 x 2M", "[disk.slice]\nhugepages = 1 x 2M"})
        CHECK_HOLDS(lines_of(plan_with(paged, sections, true).refusals),
                    "db could no longer start: it needs 512 hugepages of 2 MiB, and 511");
}

TEST_CASE("a damaged definition is named and hides no other, and a recording keeps none") {
    const auto host = with_domain(eight_cpus(), "web", "<vcpu cpuset='1'>1</vcpu>")
                          .file("/etc/libvirt/qemu/cut.xml", "<domain><na");
    const Plan plan = plan_with(host, disk_on("1"));
    CHECK_HOLDS(lines_of(plan.warnings), "/etc/libvirt/qemu/cut.xml");
    CHECK_HOLDS(lines_of(plan.refusals), "web has");
    CHECK_HOLDS(raised(host, "unread"), "cut.xml");

    const RecordingSource source = host.source();
    TracingSource tracer(source);
    CHECK(read_definitions(tracer).domains.size() == 1);
    const Recording kept = std::move(tracer).recording();
    CHECK(fmt::format("{}{}{}", kept.files, kept.links, kept.folders).find("libvirt") == std::string::npos);
}

TEST_CASE("a listed service is named before the apply, and until it is restarted") {
    const std::string old_place = R"(system.slice/system-osd.slice/osd@0.service/cgroup.procs)";
    const auto host =
        eight_cpus().cgroup(old_place, "900").cgroup("system.slice/other.service/cgroup.procs", "901");
    const Plan plan = plan_with(host, disk_on("1"));
    const std::string evidence =
        "osd@0.service stays in system.slice, on CPU 0 and under a limit of 2 GiB, until a restart moves it "
        "to disk.slice";
    CHECK_HOLDS(lines_of(plan.warnings), evidence);
    auto divided = divided_by(host, plan);
    CHECK(raised(divided, "service-not-moved") == "warning|" + evidence + '|');
    CHECK(
        raised(divided.cgroup("disk.slice/osd@0.service/cgroup.procs", "902"), "service-not-moved").empty());
    CHECK(raised(host, "service-not-moved").empty());
}

TEST_CASE("hugepages that a limited slice's section does not list are named, with the line that lists them") {
    auto host = holding_pages(eight_cpus().hugepages(0, mib * 2, 64, 32), 900, "osd",
                              "/system.slice/osd@0.service", mib * 64);
    host = holding_pages(host, 901, "osd", "/system.slice/osd@0.service", mib * 64);
    CHECK_HOLDS(lines_of(plan_with(host, "").warnings),
                "system.slice holds 64 MiB of hugepages, for osd, but its section lists none");
    const Plan few = plan_with(host, disk_on("1") + "hugepages = 31 x 2M");
    CHECK_HOLDS(lines_of(few.warnings),
                "disk.slice holds 64 MiB of hugepages, for osd, but its section lists 62 MiB");
    const Findings findings = checked(divided_by(host, few));
    const auto finding = std::ranges::find(findings, "hugepages-unlisted", &Finding::name);
    REQUIRE(finding != findings.end());
    CHECK_HOLDS(finding->choices.at(0), "'hugepages = 32 x 2M' under [disk.slice]");

    const auto is_quiet = [](const MadeUpHost& files, const std::string& sections) {
        return raised(divided_by(files, plan_with(files, sections)), "hugepages-unlisted").empty();
    };
    CHECK(is_quiet(host, disk_on("1") + "hugepages = 32 x 2M"));
    CHECK(is_quiet(host, "[disk.slice]\nservices = osd@.service"));
    // A switch maps its own 32 pages and the 256 of a VM.
    CHECK(is_quiet(holding_pages(eight_cpus().hugepages(0, mib * 2, 288).vm({.hugepages = mib * 512}), 900,
                                 "switch", "/system.slice/osd@0.service", mib * 576),
                   disk_on("1") + "hugepages = 32 x 2M"));
    CHECK_HOLDS(raised(host.cgroup("system.slice/memory.max", "33554432"), "hugepages-unlisted"),
                "its limit of 32 MiB");
    CHECK(raised(host.cgroup("system.slice/memory.max", "1073741824"), "hugepages-unlisted").empty());
}

TEST_CASE("what works for a VM outside its cgroup is named") {
    auto host = eight_cpus()
                    .vm({})
                    .process(6999, "virtiofsd", emulator_of_vm, "0-7")
                    .file("/proc/7000/cgroup", std::string("0::") + emulator_of_vm);
    host.process(7100, "virtiofsd", "/system.slice/libvirtd.service", "0-7");
    CHECK(raised(host, "vm-helper-outside").empty());
    host.file("/proc/7100/task/7100/stat",
              "7100 (virtiofsd) S 6999 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 7100 0");
    CHECK_HOLDS(raised(host, "vm-helper-outside"),
                "note|virtiofsd (7100) of one-7 is in /system.slice/libvirtd.service");
    const Plan plan = plan_with(host, "");
    auto divided = divided_by(host, plan);
    CHECK(raised(divided, "vm-helper-outside") ==
          "warning|virtiofsd (7100) of one-7 is in /system.slice/libvirtd.service|slicectl apply");

    divided.without("/proc/7100/");
    CHECK(raised(divided.process(7200, "kvm-pit/7000", "/user.slice", "0"), "vm-helper-outside").empty());
    CHECK(raised(divided.process(7200, "kvm-pit/7000", emulator_of_vm, "1-7", true), "vm-helper-outside")
              .empty());
    CHECK(raised(divided.process(7200, "kvm-pit/7000", "/", "0-7", true), "vm-helper-outside") ==
          "note|kvm-pit/7000 of one-7 may run outside the VMs' slice, on CPU 0|slicectl apply");
}
