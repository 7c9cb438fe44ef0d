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

std::string verdict(const Domain& domain, const MadeUpHost& host = sound(), AdmissionFacts facts = {}) {
    facts.host = host.read();
    facts.policy.overhead = {mib * 100};
    facts.default_page_size = mib * 2;
    return refusal(domain, facts).value_or("fits");
}

}  // namespace

TEST_CASE("a VM does not fit if it is pinned to a forbidden CPU or node") {
    CHECK(verdict(domain_with("<vcpu cpuset='0-7,^0,^4'>2</vcpu>")) == "fits");
    CHECK_HOLDS(verdict(domain_with("<cputune><vcpupin vcpu='0' cpuset='3-4'/></cputune>")), "CPU 4,");
    CHECK_HOLDS(verdict(domain_with("<cputune><emulatorpin cpuset='0'/></cputune>")), "CPU 0,");
    CHECK_HOLDS(verdict(domain_with("<numatune><memnode cellid='0' nodeset='1'/></numatune>"),
                        sound().cpuset("machine.slice", "1,5", "0")),
                "node 1,");
    CHECK(verdict(domain_with("<vcpu cpuset='0'/><resource><partition>/other</partition></resource>")) ==
          "fits");
}

TEST_CASE("a VM does not fit if the slice would pass its limit once all guests have touched their memory") {
    const auto host = sound().vm({.guest = gib * 3, .charged = mib * 50});
    CHECK(verdict(domain_with("", 1024 - 200), host) == "fits");
    CHECK_HOLDS(verdict(domain_with("", 1024 - 199), host),
                "it needs 925 MiB of memory with QEMU's own, and 924 MiB of");
    CHECK(verdict(domain_with("", 1024), host, {.overcommit = true}) == "fits");
    CHECK(verdict(domain_with("<currentMemory>524288</currentMemory>", 65536), host) == "fits");
    CHECK_HOLDS(verdict(domain_with(""), host, {.starting = {{.name = "one-8", .memory = mib * 512}}}),
                "312 MiB of the limit");
    CHECK(verdict(domain_with(""), host,
                  {.starting = {{.name = "one-7", .memory = gib * 3}, {.name = "one-9", .memory = gib}}}) ==
          "fits");
}

TEST_CASE("a VM does not fit without its hugepages, which the limit does not count") {
    const auto host = sound().hugepages(0, mib * 2, 2048, 2048).hugepages(1, mib * 2, 256, 255);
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
                        {.starting = {{.name = "other", .hugepages = {{{}, mib * 512}}}}}),
                "2047 are free");
}

TEST_CASE("a bad domain names the cause") {
    CHECK_REFUSED(parse_domain({"xml", "<domain/>"}), "no <memory>");
    CHECK_REFUSED(domain_with("<currentMemory unit='pages'>1</currentMemory>"), "'pages'");
    CHECK_REFUSED(domain_with("<vcpu cpuset='5-2'/>"), "reversed");
    CHECK(domain_with("<currentMemory unit='MB'>2</currentMemory>").memory == Bytes{2'000'000});
}
