#include "output/explanation.hpp"

#include <algorithm>

#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

std::string explained(const MadeUpHost& files, const Palette& palette = {}) {
    return explanation(facts_of(files, {.headroom = {.automatic = true}}), {}, {}, "", palette);
}

}  // namespace

TEST_CASE("the map says whose each thread is, and the arithmetic which bound won") {
    const auto host = MadeUpHost()
                          .cpuset("machine.slice", "1,5-6")
                          .cpuset("system.slice", "0,4")
                          .slice("cpu.max", "250000 100000");
    const auto text = explained(host);
    CHECK_HOLDS(text, "node 0   a#  0-1\n           a#  4-5\n  node 1   ..  2-3\n           +.  6-7\n");
    CHECK_HOLDS(text, "a system.slice: 0,4\n");
    CHECK_HOLDS(text,
                "250 = 2.5 CPUs, by the quota in\n               /sys/fs/cgroup/machine.slice/cpu.max\n");
    CHECK(text.find('\x1b') == std::string::npos);
    CHECK_HOLDS(explained(host, {true}), "\x1b[32m#");
}

TEST_CASE("768 CPUs fit in 80 columns, however scattered the slice is") {
    CpuSet scattered;
    for (unsigned cpu = 0; cpu < 768; cpu += 3) scattered.insert(cpu);
    for (const unsigned nodes : {1U, 2U, 8U}) {
        auto host =
            MadeUpHost({nodes, 384 / nodes, 2, gib * 1000}).cpuset("machine.slice", scattered.ranges(), "0");
        host.hugepages(0, mib * 2, 100'000).hugepages(0, gib, 100).slice("hugetlb.2MB.max", "107374182400");
        const auto text = explained(host.cpuset(std::string(200, 'x') + ".slice", "1-100"));
        for (std::string_view rest = text; !rest.empty();) {
            const auto line = take_line(rest);
            INFO(line);
            CHECK(line.size() <= 80);
        }
        CHECK(std::ranges::count(text, '#') == 256 + 1);  // And one in the legend.
    }
}

TEST_CASE("a total that is not the usual one says why") {
    const auto host = MadeUpHost({.node_memory = gib * 64}).slice("memory.max", "51539607552");
    CHECK_HOLDS(explained(host), "TOTALMEMORY  46137344 = 44 GiB, the usual total");
    CHECK_HOLDS(explained(MadeUpHost(host).vm({.guest = gib * 4, .charged = gib * 14})),
                "9 GiB less for many or heavy");
    CHECK_HOLDS(explained(MadeUpHost(host).hugepages(0, gib, 2).vm({.guest = gib * 2, .hugepages = gib * 2})),
                "2 GiB more for the hugepages");
}
