#include <random>

#include "base/id_list.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

/// A host whose files follow its settings, as the kernel's would.
struct DividedHost {
    std::map<std::string, std::map<std::string, std::string>> units;
    std::string isolated;
    std::vector<MadeUpVm> vms;

    MadeUpHost files() const {
        MadeUpHost host({2, 3, 2, gib * 8});
        for (const auto& [unit, settings] : units) {
            const auto value = [&settings = settings](const char* key, const char* otherwise) {
                return settings.contains(key) && !settings.at(key).empty() && settings.at(key) != "infinity"
                           ? settings.at(key)
                           : otherwise;
            };
            host.cgroup(unit + "/cpuset.cpus", value("AllowedCPUs", ""))
                .cgroup(unit + "/cpuset.cpus.effective", value("AllowedCPUs", "0-11"));
            host.cgroup(unit + "/cpuset.mems.effective", value("AllowedMemoryNodes", "0-1"))
                .cgroup(unit + "/cpu.max", value("CPUQuota", "max") + " 100000");
            host.cgroup(unit + "/memory.max", value("MemoryMax", "max"))
                .cgroup(unit + "/memory.high", value("MemoryHigh", "max"));
        }
        for (const auto& vm : vms) host.vm(vm);
        return host.system("cpu/isolated", isolated);
    }

    CpuSet cpus(const std::string& unit) const {
        return typed_list<CpuSet>(
            files().recording().files.at("/sys/fs/cgroup/" + unit + "/cpuset.cpus.effective"), {});
    }
};

DividedHost random_divided_host(std::minstd_rand& random) {
    const std::array names{"system.slice", "storage.slice", "machine.slice", "machine.slice",
                           "machine.slice"};
    std::map<std::string, CpuSet> cpus{
        {"system.slice", {0, 6}}, {"storage.slice", {1, 7}}, {"machine.slice", {2, 8}}};
    for (unsigned core = 3; core < 6; ++core) {
        const auto owner = random() % names.size();
        for (const unsigned cpu : {core, core + 6}) {
            if (random() % 8 != 0) cpus[names.at(owner)].insert(cpu);
            if (random() % 8 == 0) cpus[names.at(random() % names.size())].insert(cpu);
        }
    }
    DividedHost host{.isolated = random() % 5 == 0 ? "5,11" : ""};
    for (const auto& [name, set] : cpus) {
        host.units[name] = {
            {"AllowedCPUs", random() % 8 == 0 ? "" : set.ranges()},
            {"MemoryMax", std::to_string((gib * (1 + random() % (name[0] == 'm' ? 18 : 3))).count)}};
    }
    auto& ours = host.units["machine.slice"];
    if (random() % 4 == 0) ours["AllowedMemoryNodes"] = std::to_string(random() % 2);
    if (random() % 4 == 0) ours["MemoryHigh"] = "536870912";
    if (random() % 4 == 0) ours["CPUQuota"] = "150000";
    if (random() % 2 == 0) host.vms.push_back({.vcpus = {std::to_string(cpus["machine.slice"].highest())}});
    return host;
}

std::set<std::string> identities(const Findings& findings) {
    std::set<std::string> all;
    for (const auto& f : findings)
        all.insert(fmt::format("{} {} {}", name_of(f.severity), f.name, f.subject));
    return all;
}

}  // namespace

TEST_CASE("pasting all remedies in order leaves fewer findings and no new one, and harms nobody") {
    std::minstd_rand random(15);
    int mended = 0;
    for (int round = 0; round < 150; ++round) {
        const DividedHost before = random_divided_host(random);
        const Findings found = checked(before.files());
        DividedHost after = before;
        Findings unmended;
        for (const auto& finding : found) {
            for (const auto& [knob, value] : finding.remedy.adjustments)
                after.units.at(knob.unit)[knob.property] = value;
            if (finding.remedy.adjustments.empty()) unmended.push_back(finding);
        }
        INFO(round);
        REQUIRE(identities(checked(after.files())) == identities(unmended));
        mended += unmended.size() < found.size() ? 1 : 0;

        REQUIRE((before.cpus("storage.slice") - after.cpus("storage.slice")).empty());
        for (const auto& vm : before.vms)
            REQUIRE(after.cpus("machine.slice").contains(std::stoi(vm.vcpus[0])));
        if (before.cpus("system.slice").size() < 12)
            REQUIRE_FALSE((after.cpus("machine.slice") - after.cpus("system.slice")).empty());
        std::uint64_t limits = 0;
        for (const auto& entry : after.units) limits += std::stoull(entry.second.at("MemoryMax"));
        if (after.units["machine.slice"]["MemoryMax"] != before.units.at("machine.slice").at("MemoryMax"))
            REQUIRE(limits <= (gib * 15).count);
    }
    CHECK(mended > 75);
}

TEST_CASE("where a remedy would take from a VM, there are choices instead") {
    const Findings found = checked(sound().cpuset("storage.slice", "3,7").vm({.vcpus = {"3"}}));
    const auto shared = std::ranges::find(found, "shared-cpus", &Finding::name);
    REQUIRE(shared != found.end());
    CHECK((shared->remedy.empty() && shared->choices.size() == 2));
    CHECK(raised(sound().hugepages(0, gib, 3).vm({.guest = mib * 3600}), "limits-overcommitted")
              .ends_with('|'));
}

TEST_CASE("a slice that has lost a node's CPUs gets them back, and keeps that node's memory") {
    const DividedHost host{{{"system.slice", {{"AllowedCPUs", "0,6"}}},
                            {"machine.slice", {{"AllowedCPUs", "1-2,7-8"}, {"MemoryMax", "4294967296"}}}}};
    for (const char* name : {"lost-cpus", "memory-without-cpus"})
        CHECK_HOLDS(raised(host.files(), name), "|systemctl set-property machine.slice AllowedCPUs=1-5,7-11");
}
