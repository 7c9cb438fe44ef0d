#include "output/template.hpp"

#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

TEST_CASE("the system section") {
    auto host = MadeUpHost({.nodes = 1}).cpuset("machine.slice", "0-2", "0").hugepages(0, mib * 2, 3, 1);
    CHECK(as_template(host.capacity(), "ok") == R"(TOTALCPU = "300"
TOTALMEMORY = "4194304"
ISOLCPUS = "3"
CGROUP_SLICE = "machine.slice"
CGROUP_ALLOWED = "0-2"
CGROUP_IGNORED = "3"
CGROUP_MEMS = "0"
CGROUP_STATUS = "ok"
HUGEPAGE = [ NODE_ID = "0", SIZE = "2048", PAGES = "3", FREE = "1" ]
CORE = [ NODE_ID = "0", ID = "0", CPUS = "0,2" ]
CORE = [ NODE_ID = "0", ID = "1", CPUS = "1,3:-2" ]
MEMORY_NODE = [ NODE_ID = "0", TOTAL = "4194304", FREE = "3145728", USED = "1048576", DISTANCE = "0" ]
)");
}

TEST_CASE("no value breaks the template's syntax") {
    CHECK_HOLDS(as_template(MadeUpHost().capacity(), "a\"b]]>c\nd\\x2d\\"),
                R"(CGROUP_STATUS = "a\x22b]]\x3ec\x0ad\x2d\x5c")");
}
