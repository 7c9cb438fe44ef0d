#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

TEST_CASE("siblings written as a range are expanded, less those that are offline") {
    for (const char* siblings : {"0-1", "0-7"}) {
        auto host = MadeUpHost({.nodes = 1, .cores_per_node = 1, .threads = 8}).system("cpu/online", "0-1");
        const auto cores =
            host.system("cpu/cpu0/topology/thread_siblings_list", siblings).capacity().nodes[0].cores;
        REQUIRE(cores.size() == 1);
        CHECK(cores[0].cpus.commas() == "0,1");
    }
}

TEST_CASE("nodes without CPUs or without memory are reported, and keep their CPUs") {
    auto host = MadeUpHost().system("node/node0/cpulist", "0-7").system("node/node1/cpulist", "");
    const auto capacity = host.node_memory(0, {}, {}).cgroup("cpuset.mems.effective", "1").capacity();
    CHECK(capacity.nodes.size() == 2);
    CHECK(capacity.pinnable.ranges() == "0-7");
}

TEST_CASE("a CPU belongs to the lowest node that claims it, or to no core") {
    const auto capacity = MadeUpHost().system("node/node1/cpulist", "0-2,4-6").capacity();
    CHECK(capacity.nodes[0].cores.size() == 2);
    CHECK(capacity.nodes[1].cores.size() == 1);
    CHECK(capacity.reserved.commas() == "3,7");
    CHECK(capacity.cpu == 800);
}

TEST_CASE("distance columns are the online nodes, and a row of another length is ignored") {
    auto host =
        MadeUpHost({.nodes = 4}).system("node/online", "0-1,3").system("node/node0/distance", "10 30 20");
    CHECK(host.capacity().nodes[0].by_distance == std::vector<unsigned>{0, 3, 1});
    CHECK(host.system("node/node3/distance", "30 20 10 5").capacity().nodes[2].by_distance ==
          std::vector<unsigned>{3, 0, 1});
}

TEST_CASE("a kernel without node folders has one node") {
    auto host = MadeUpHost().without("/sys/devices/system/node");
    host.file("/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages", "5");
    const auto nodes =
        host.file("/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages", "4").capacity().nodes;
    REQUIRE(nodes.size() == 1);
    CHECK(nodes[0].total == gib * 8);
    CHECK(nodes[0].cores.size() == 4);
    CHECK(nodes[0].pools.at(0).pages == 5);
}

TEST_CASE("a topology that does not fit together is an error that names the file") {
    const std::string siblings = "cpu/cpu1/topology/thread_siblings_list";
    CHECK_REFUSED(MadeUpHost().system(siblings, "5").read(), siblings + ": '5': lacks the CPU itself");
    CHECK_REFUSED(MadeUpHost().system(siblings, "1,4").read(), "CPU 4 is in another core");
    CHECK_REFUSED(MadeUpHost().without("/sys/devices/system/cpu/cpu1/").read(), siblings);
    CHECK_REFUSED(MadeUpHost().system("cpu/online", "").read(), "cpu/online: '': empty");
    CHECK_REFUSED(MadeUpHost().system("node/node1/distance", "10 x").read(), "distance: 'x'");
}
