#include "parsers/libvirt/domain.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

Domain domain_with(const std::string& elements, unsigned mebibytes = 512) {
    return parse_domain(
        {"xml", fmt::format("<domain><name>one-9</name><memory unit='MiB'>{}</memory>{}</domain>", mebibytes,
                            elements)});
}

std::string verdict(const Domain& domain, const MadeUpHost& host = sound(), AdmissionFacts facts = {},
                    Rigour rigour = Rigour::all_fit) {
    facts.host = host.read();
    facts.overhead = {mib * 100};
    facts.default_page_size = mib * 2;
    return refusal(domain, facts, rigour).value_or("fits");
}

}  // namespace

TEST_CASE("a VM does not fit if it is pinned to a forbidden CPU or node") {
    CHECK(verdict(domain_with("<vcpu cpuset='0-7,^0,^4'>2</vcpu>")) == "fits");
    const auto node_wide = domain_with("<cputune><vcpupin vcpu='0' cpuset='0-1,4-5'/></cputune>");
    CHECK(verdict(node_wide) == "fits");
    CHECK_HOLDS(verdict(node_wide, sound(), {.cpusets_on_v1 = true}), "CPU 0,4,");
    CHECK_HOLDS(verdict(domain_with(
                    "<cputune><vcpupin vcpu='0' cpuset='3'/><vcpupin vcpu='1' cpuset='4'/></cputune>")),
                "CPU 4,");
    CHECK_HOLDS(verdict(domain_with("<cputune><emulatorpin cpuset='0'/></cputune>")), "CPU 0,");
    CHECK_HOLDS(verdict(domain_with("<numatune><memnode cellid='0' nodeset='1'/></numatune>"),
                        sound().cpuset("machine.slice", "1,5", "0")),
                "node 1,");
}

TEST_CASE("a VM does not fit if the slice would pass its limit once all guests have touched their memory") {
    const auto host = sound().vm({.guest = gib * 3, .charged = mib * 50});
    CHECK(verdict(domain_with("", 1024 - 200), host) == "fits");
    CHECK_HOLDS(verdict(domain_with("", 1024 - 199), host),
                "it needs 925 MiB of memory with QEMU's own, and 924 MiB of");
    CHECK(verdict(domain_with("", 1024), host, {}, Rigour::can_start) == "fits");
    CHECK(verdict(domain_with("<currentMemory>524288</currentMemory>", 65536), host) == "fits");
    CHECK_HOLDS(verdict(domain_with(""), host, {.starting = {{.name = "one-8", .memory = {{mib * 512}}}}}),
                "312 MiB of the limit");
    CHECK(verdict(domain_with(""), host,
                  {.starting = {{.name = "one-7", .memory = {{gib * 3}}},
                                {.name = "one-9", .memory = {{gib}}}}}) == "fits");
}

TEST_CASE("a VM does not fit without its hugepages, which the limit does not count") {
    const auto host = sound()
                          .node_memory(0, gib * 8, gib)
                          .file("/proc/meminfo", "MemTotal: 12582912 kB")
                          .hugepages(0, mib * 2, 2048, 2048)
                          .hugepages(1, mib * 2, 256, 255);
    const std::string backing = "<memoryBacking><hugepages/></memoryBacking>";
    CHECK(verdict(domain_with(backing, 4500), host) == "fits");
    CHECK_HOLDS(verdict(domain_with(backing + "<numatune><memory nodeset='1'/></numatune>"), host),
                "256 hugepages of 2 MiB on node 1, and 255 are");
    CHECK_HOLDS(
        verdict(
            domain_with("<memoryBacking><hugepages><page size='1' unit='G'/></hugepages></memoryBacking>"),
            host),
        "1 hugepages of 1 GiB");
    CHECK_HOLDS(verdict(domain_with(backing, 4500), host,
                        {.starting = {{.name = "other", .memory = {{mib * 512, Bytes{}}}}}}),
                "2047 are free");
}

// Each node has 4,096 MiB. The kernel has 296 of them, and system.slice 1,024 on node 0.
TEST_CASE("a bound VM must fit on its nodes, beside what is bound there and what other VMs hold there") {
    const auto on = [](const char* nodes, unsigned mebibytes) {
        return domain_with(fmt::format("<numatune><memory nodeset='{}'/></numatune>", nodes), mebibytes);
    };
    auto host = sound().slice("memory.max", "max");
    CHECK(verdict(on("0", 2675), host) == "fits");
    CHECK_HOLDS(verdict(on("0", 2676), host), "on node 0");
    CHECK(verdict(on("0-1", 5000), host) == "fits");
    CHECK_HOLDS(verdict(on("0", 2000), MadeUpHost(host).vm({.guest = gib, .charged = gib})), "on node 0");
    CHECK(verdict(on("1", 2000), MadeUpHost(host).vm({.guest = gib, .charged = gib})) == "fits");
    CHECK_HOLDS(verdict(on("1", 2000), MadeUpHost(host).vm({.guest = gib * 2, .charged = {}, .nodes = "1"})),
                "on node 1");

    // Of two that start at once, the unbound one may take its memory first.
    Domain greedy = domain_with("<memoryBacking><allocation mode='immediate'/></memoryBacking>", 2000);
    greedy.name = "greedy";
    CHECK_HOLDS(verdict(on("0", 2000), host, {.starting = {greedy}}), "on node 0");
    CHECK_HOLDS(verdict(greedy, host, {.starting = {on("0", 2000)}}), "could fill node 0");
    greedy.takes_all_at_start = false;
    CHECK(verdict(greedy, host, {.starting = {on("0", 2000)}}) == "fits");
}

TEST_CASE("a bad domain names the cause") {
    CHECK_REFUSED(parse_domain({"xml", "<domain/>"}), "no <memory>");
    CHECK_REFUSED(domain_with("<currentMemory unit='pages'>1</currentMemory>"), "'pages'");
    CHECK_REFUSED(domain_with("<vcpu cpuset='5-2'/>"), "reversed");
    CHECK(size_of(domain_with("<currentMemory unit='MB'>2</currentMemory>").memory) == Bytes{2'000'000});
}

TEST_CASE("the pin of a vCPU that is not plugged in does not count") {
    const std::string pins =
        "<cputune><vcpupin vcpu='0' cpuset='3'/><vcpupin vcpu='1' cpuset='4'/></cputune>";
    CHECK(verdict(domain_with("<vcpu current='1'>2</vcpu>" + pins)) == "fits");
    CHECK_HOLDS(verdict(domain_with("<vcpu>2</vcpu>" + pins)), "CPU 4,");
    const auto third_for_second = [](const char* second) {
        return fmt::format(
            "<vcpu current='2'>3</vcpu><vcpus><vcpu id='0' enabled='yes'/><vcpu id='1' "
            "enabled='{}'/></vcpus>",
            second);
    };
    CHECK(verdict(domain_with(third_for_second("no") + pins)) == "fits");
    CHECK_HOLDS(verdict(domain_with(third_for_second("yes") + pins)), "CPU 4,");
}
