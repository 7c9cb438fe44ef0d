#include <regex>

#include "model/exclusive/breaches.hpp"
#include "model/partition/plan.hpp"
#include "output/units.hpp"
#include "parsers/exclusive/holdings.hpp"
#include "parsers/partition/layout.hpp"
#include "parsers/source/tracing_source.hpp"
#include "slicectl/exec/claim.hpp"
#include "slicectl/exec/pool_check.hpp"
#include "slicectl/exec/pool_file.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"
#include "support/folder_machine.hpp"

using namespace sliceprobe;

namespace {

// Node 0 has the cores 0-3 and node 1 has 4-7. A core's second thread is 8 higher.
MadeUpHost divided(const std::string& pollers = "3-5,11-13") {
    return MadeUpHost({.cores_per_node = 4})
        .cpuset("system.slice", "0,8")
        .cpuset("machine.slice", "1-2,6-7,9-10,14-15")
        .cpuset("pollers.slice", pollers);
}

Placement from_slice(const MadeUpHost& host, const PoolRequest& wanted, const CpuSet& taken = {},
                     const std::string& slice = "pollers.slice") {
    const ExecRequest request{.slice = slice, .from_pool = wanted};
    return place(request, read_exec_facts(request, host.source(), 0), taken);
}

std::string warnings_for(const MadeUpHost& host, const ExecRequest& request) {
    return fmt::to_string(
        fmt::join(place(request, read_exec_facts(request, host.source(), 0), {}).warnings, "|"));
}

const Claim web_claim{{100, 100}, "pollers.slice", "/usr/sbin/nginx", {{3}, {3, 11}}};

// The process that made the claim has forked and gone.
MadeUpHost with_nginx(MadeUpHost host, const std::string& cgroup = "/pollers.slice/nginx.service") {
    host.file("/run/lock/sliceprobe/slicectl-100-100", claim_text(web_claim));
    for (const unsigned pid : {102U, 101U}) {
        const auto mark = fmt::format("Max file locks  {}  unlimited", mark_of(web_claim.holder));
        host.process(pid, "nginx", cgroup, "3")
            .file(fmt::format("/proc/{}/limits", pid), mark)
            .file(fmt::format("/proc/{0}/task/{0}/limits", pid), mark);
    }
    return host;
}

MadeUpHost with_layout(MadeUpHost host, const std::vector<std::string>& services) {
    const Applied applied{
        .slices = {{"system.slice", {0, 8}},
                   {.name = "pollers.slice", .cpus = {3, 4, 5, 11, 12, 13}, .services = services},
                   {"machine.slice", {1, 2, 6, 7, 9, 10, 14, 15}}},
        .online = host.read().topology.online,
        .memory = gib * 8};
    return host.file(std::string(Applied::file), as_json(applied));
}

std::vector<Holding> holdings_on(const FileSource& source) {
    return read_holdings(source, read_claims(source, default_claims_folder));
}

std::string breaches_on(const MadeUpHost& files) {
    const Host host = files.read();
    std::string text;
    for (const auto& [evidence, cure] :
         breaches_of(holdings_on(files.source()), host.topology, host.applied, 8))
        text += fmt::format("{}|{}\n", evidence, cure);
    return text;
}

/// The sections that a cure names, as a person would type them.
std::string layout_in(const std::string& cure) {
    const std::regex part(R"((\[\S+\]) with|'(\w+ = [^']+)')");
    std::string text;
    for (std::sregex_iterator at(cure.begin(), cure.end(), part), end; at != end; ++at)
        text += (*at)[1].str() + (*at)[2].str() + '\n';
    return text;
}

Plan plan_on(const MadeUpHost& host, const std::string& layout) {
    return make_plan(parse_layout({"layout", layout}), facts_of(host), {});
}

}  // namespace

TEST_CASE("a slice gives whole cores, from one node where they fit") {
    CHECK(from_slice(divided(), {.count = 1}).final == CpuSet{3});
    CHECK(from_slice(divided(), {.count = 1}).grant.cores == CpuSet{3, 11});
    CHECK(from_slice(divided(), {.count = 2}).final == CpuSet{4, 5});
    CHECK(from_slice(divided(), {.count = 2}, {12}).final == CpuSet{3, 5});
    CHECK(from_slice(divided(), {.count = 1, .threads = Threads::multi, .node = 1}).final == CpuSet{4, 12});
    CHECK(from_slice(divided(), {.count = 1}).group->limits.cpuset);
    CHECK(from_slice(divided("3-4,12"), {.count = 1}).final == CpuSet{4});
    CHECK_REFUSED(from_slice(divided(), {.count = 4}), "pool pollers.slice has 3 free cores");
}

TEST_CASE("a slice gives no core that the system or the VMs have") {
    CHECK(from_slice(divided("0-3,8-11"), {.count = 1}).final == CpuSet{3});
    CHECK(from_slice(divided().cpuset("user.slice", "0,11"), {.count = 1}).final == CpuSet{4});
    for (const char* slice : {"system.slice", "machine.slice", "/"})
        CHECK_REFUSED(from_slice(divided(), {.count = 1}, {}, slice), "has no whole core apart");
    for (const char* cpus : {"0,8", "3-4", "0-15"})
        CHECK_REFUSED(from_slice(divided(cpus), {.count = 1}), "has no whole core apart");
}

TEST_CASE("a file's exclusive pool on the system's cores is warned of") {
    const auto warnings = [](const MadeUpHost& host, const std::string& cpu) {
        return warnings_for(host, {.pools = parse_pools({"p", "pools: {exclusive: {cpus: " + cpu + "}}"}),
                                   .pool = "exclusive"});
    };
    CHECK_HOLDS(warnings(MadeUpHost(), "4"), "interrupts also run on CPU 0");
    CHECK_HOLDS(warnings(divided().cpuset("system.slice", "0,8,11"), "3"), "also run on CPU 11");
    CHECK(warnings(divided(), "3").empty());
}

TEST_CASE("several CPUs without load balancing are warned of, and one is not") {
    const auto isolated = divided().system("cpu/isolated", "4-5");
    CHECK_HOLDS(warnings_for(isolated, {.final = CpuSet{3, 4}}), "--final: CPU 4 is isolated");
    CHECK_HOLDS(warnings_for(isolated, {.slice = "pollers.slice"}), "pollers.slice: CPU 4-5 is isolated");
    CHECK(warnings_for(isolated, {.final = CpuSet{4}}).empty());
    CHECK(warnings_for(isolated, {.final = CpuSet{3, 11}}).empty());

    const ExecRequest two{.slice = "pollers.slice", .from_pool = {.count = 2}};
    const std::string partition = "pollers.slice/cpuset.cpus.partition";
    CHECK_HOLDS(warnings_for(divided().cgroup(partition, "isolated"), two), "CPU 4-5 is isolated");
    for (const char* kind : {"root", "member", "isolated invalid (Cpu list not exclusive)"})
        CHECK(warnings_for(divided().cgroup(partition, kind), two).empty());
}

TEST_CASE("a service gets its limits in the way that its rights allow, or is told what it needs") {
    const auto planned = [](const GroupLimits& limits, const ServiceRights& rights) {
        WorkloadGroup group{.tree = read_cgroup_tree(divided().source()),
                            .limits = limits,
                            .service = "a.service",
                            .stays = true,
                            .rights = rights};
        plan_limits_in_service(group);
        CHECK(group.limits.cpuset == (limits.cpuset && group.no_cpuset.empty()));
        return group.no_cpuset.empty() ? group.kind() : group.no_cpuset;
    };
    CHECK(planned({true, 500'000}, {}) == "service");
    CHECK(planned({false, 500'000}, {.is_its_command = false}) == "service");
    CHECK(planned({true}, {.is_its_command = false, .delegated = {"cpuset"}}) == "delegated");
    CHECK(planned({true, 500'000}, {.is_root = false, .delegated = {"cpuset", "cpu"}}) == "delegated");
    CHECK_HOLDS(planned({true}, {.is_its_command = false}), "runs other commands too");
    CHECK(planned({true}, {.is_root = false, .delegated = {"cpu"}}).ends_with(": Delegate=cpuset"));
    CHECK_REFUSED(planned({true, 500'000}, {.is_root = false, .delegated = {"cpuset"}}),
                  "Delegate=cpuset cpu");
}

TEST_CASE("a delegated child of a service is still in that service") {
    const auto host = divided()
                          .file("/run/systemd/system/x", "")
                          .process(5, "slicectl", "/system.slice/a.service/slicectl-4-4", "0");
    CHECK_REFUSED(read_exec_facts({.slice = "pollers.slice"}, host.source(), 5), "would leave a.service");
}

TEST_CASE("a holding has the unit and the oldest process that lives") {
    const auto holdings = holdings_on(with_nginx(divided()).source());
    REQUIRE(holdings.size() == 1);
    CHECK(holdings[0].process == 101);
    CHECK(unit_holding(holdings[0].cgroup) == "nginx.service");
}

TEST_CASE("what may run on a claimed core or its sibling is named, and nothing else") {
    auto host = with_nginx(divided())
                    .process(20, "migration/3", "/", "3", true)
                    .process(21, "sshd", "/system.slice/ssh.service", "0,8")
                    .process(22, "fio", "/pollers.slice/fio.service", "4-5");
    CHECK(breaches_on(host).empty());
    host.file("/proc/22/task/23/status", "Name:\tfio-poll\nCpus_allowed_list:\t11");
    CHECK_HOLDS(breaches_on(host),
                "fio.service (fio-poll, thread 23) may run on CPU 11, which nginx.service holds");
    CHECK_HOLDS(breaches_on(host.process(24, "spin", "/", "3")), "spin (thread 24) may run on CPU 3");
    CHECK_HOLDS(breaches_on(host.process(102, "nginx", "/pollers.slice/nginx.service", "4")),
                "nginx.service holds CPU 3,11, but may also run on CPU 4");
}

TEST_CASE("another command of the holder's service is no stranger once the service has the cpuset") {
    auto host = with_nginx(divided()).process(300, "reload", "/pollers.slice/nginx.service", "3");
    CHECK_HOLDS(breaches_on(host), "(reload, thread 300)");
    CHECK(breaches_on(host.cpuset("pollers.slice/nginx.service", "3")).empty());
}

TEST_CASE("the lines of a cure make a plan that keeps the intruder out") {
    const auto cure = [](const std::vector<std::string>& listed, const std::string& cgroup) {
        return breaches_on(with_layout(with_nginx(divided()), listed).process(30, "x", cgroup, "3-5,11-13"));
    };
    const std::string ceph = cure({"nginx.service", "ceph-*.service"}, "/pollers.slice/ceph-osd@1.service");
    CHECK(layout_in(ceph) == "[ceph.slice]\ncores = 2\nservices = ceph-*.service\n");
    CHECK_HOLDS(ceph, "take ceph-*.service out of [pollers.slice]");
    CHECK(layout_in(cure({}, "/pollers.slice/a@1.service")) ==
          "[a.slice]\ncores = 2\nservices = a@.service\n");
    CHECK_HOLDS(cure({}, "/pollers.slice/pollers.service"), "[other_pollers.slice]");
    CHECK_HOLDS(cure({}, "/pollers.slice/run-1.scope"), "Stop it");
    CHECK_HOLDS(cure({}, "/pollers.slice/nginx.service/others"), "That service holds cores itself");

    const std::string pollers = "[pollers.slice]\ncores = 3\nservices = nginx\n";
    const auto keeps_out = [](const Plan& plan, const std::string& slice) {
        return plan.target.find("pollers.slice")->cpus.contains(3) &&
               (plan.target.find(slice)->cpus & CpuSet{3, 11}).empty();
    };
    CHECK(keeps_out(plan_on(divided(), pollers + layout_in(ceph)), "ceph.slice"));
    CHECK(keeps_out(plan_on(divided(), pollers + layout_in(cure({}, "/loose.slice/a.service"))),
                    "loose.slice"));
    const auto by_hand = with_nginx(divided()).process(30, "cron", "/user.slice/a.scope", "0-15");
    CHECK(keeps_out(plan_on(divided(), layout_in(breaches_on(by_hand))), "user.slice"));
}

TEST_CASE("a holder without a slice of its own is given one") {
    const MadeUpHost whole({.cores_per_node = 4});
    const std::string said = breaches_on(with_nginx(whole, "/system.slice/nginx.service")
                                             .process(30, "cron", "/system.slice/cron.service", "0-15"));
    CHECK(layout_in(said) == "[nginx.slice]\ncores = 1\nservices = nginx.service\n");
    CHECK_HOLDS(said, "exec --slice nginx.slice --count 1");
}

TEST_CASE("a recording keeps a claim's processes, and nothing else of their environment") {
    const auto host = with_nginx(divided()).file("/proc/101/environ", "PASSWORD=secret").source();
    TracingSource tracer(host);
    holdings_on(tracer);
    const Recording recording = std::move(tracer).recording();
    for (const auto& [path, text] : recording.files) CHECK(text.find("secret") == std::string::npos);
    CHECK(holdings_on(RecordingSource(recording, "replay")).at(0).process == 101);
}

TEST_CASE("a recording keeps what may run on a claimed core") {
    const FolderMachine host(with_nginx(divided()).process(24, "spin", "/", "3").recording());
    TracingSource tracer(host.source());
    holdings_on(tracer);
    Recording recording = std::move(tracer).recording();
    // A whole recording drops the files of threads that no other reader needs.
    std::erase_if(recording.files,
                  [](const auto& file) { return file.first.find("/task/") != std::string::npos; });
    CHECK(holdings_on(RecordingSource(recording, "replay")).at(0).intruders.at(0).thread_name == "spin");
}

TEST_CASE("a pool of the host's file that a layout would break is named") {
    const auto broken = [](const std::string& pools, const std::string& layout) {
        const auto host = divided().file(default_pools_file, pools);
        const auto warnings =
            pools_broken_by_layout(host.source(), facts_of(host), plan_on(host, layout).after);
        return fmt::to_string(fmt::join(warnings, "|"));
    };
    const std::string pools = "pools: {exclusive_web: {cpus: 5}, shared: {cpus: '3,11'}, default: {cpus: 0}}";
    CHECK(broken(pools, "[pollers.slice]\ncores = 3\n").empty());
    CHECK_HOLDS(broken(pools, "[pollers.slice]\ncpus = 3-4,11-12\n"),
                "CPU 5 of pool exclusive_web shares a core with CPU 5,13 of machine.slice");
    CHECK_HOLDS(broken(pools, "[pollers.slice]\ncpus = 4-5,12-13\n"), "pool shared: CPU 3,11");
    CHECK_HOLDS(broken(pools, "[pollers.slice]\ncpus = 3,11\n[other.slice]\ncpus = 5,13\n"),
                "Change its CPUs to those of pollers.slice, which would have 3,11.");
    CHECK_HOLDS(broken("pools: [", "[pollers.slice]\ncores = 3\n"), "malformed YAML");
}
