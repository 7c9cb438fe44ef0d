// generate FOLDER NODES CORES_PER_NODE [VMS]: writes a host with two threads a core, for the benchmark.
// Besides what the probe reads, it has what lscpu and hwloc need to see the same machine.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {

std::string mask_of(const CpuSet& cpus, std::size_t total) {
    std::vector<std::uint32_t> words((total + 31) / 32);
    for (const unsigned cpu : cpus) words.at(cpu / 32) |= 1U << (cpu % 32);
    return fmt::format("{:08x}", fmt::join(words.rbegin(), words.rend(), ","));
}

void add_for_other_tools(MadeUpHost& host, const Topology& topology) {
    const std::size_t total = topology.online.size();
    host.system("cpu/possible", topology.online.ranges()).system("cpu/kernel_max", "8191");
    for (const auto& node : topology.nodes) {
        const auto package = mask_of(node.cpus(), total);
        host.system(fmt::format("node/node{}/cpumap", node.id), package);
        for (const auto& core : node.cores) {
            for (const unsigned cpu : core.cpus) {
                const auto folder = fmt::format("cpu/cpu{}/topology/", cpu);
                host.system(folder + "thread_siblings", mask_of(core.cpus, total))
                    .system(folder + "core_siblings", package);
                host.system(folder + "physical_package_id", std::to_string(node.id));
            }
        }
    }
    std::string cpuinfo;
    for (const unsigned cpu : topology.online) {
        cpuinfo += fmt::format("processor\t: {}\nvendor_id\t: GenuineIntel\nmodel name\t: Made up\n\n", cpu);
    }
    host.file("/proc/cpuinfo", cpuinfo);
}

void generate(const std::string& folder, unsigned nodes, unsigned cores_per_node, unsigned vms) {
    MadeUpHost host({nodes, cores_per_node, 2, gib * 256});
    const Topology topology = host.read().topology;
    CpuSet system;
    for (const auto& node : topology.nodes) {
        system = system | node.cores[0].cpus | node.cores[1].cpus;
        host.hugepages(node.id, mib * 2, 1024, 512).hugepages(node.id, gib, 16, 16);
    }
    const auto mems = fmt::format("0-{}", nodes - 1);
    host.cpuset("system.slice", system.ranges(), mems)
        .cpuset("machine.slice", (topology.online - system).ranges(), mems);
    host.slice("memory.max", std::to_string((gib * 200 * nodes).count)).slice("memory.current", "0");
    host.slice("memory.high", "max").slice("cpu.max", "max 100000");
    for (const char* name : {"2MB", "2MB.rsvd", "1GB", "1GB.rsvd"})
        host.slice(fmt::format("hugetlb.{}.max", name), "max");
    add_for_other_tools(host, topology);
    const CpuSet allowed = topology.online - system;
    const auto pin = [&](std::size_t vcpu) { return std::to_string(allowed.begin()[vcpu % allowed.size()]); };
    for (unsigned id = 1; id <= vms; ++id) host.vm({.id = id, .vcpus = {pin(2 * id), pin(2 * id + 1)}});
    host.write_to(folder);
}

}  // namespace

int main(int argc, char** argv) {
    try {
        if (argc < 4) throw Error("usage: generate FOLDER NODES CORES_PER_NODE [VMS]");
        generate(argv[1], std::stoi(argv[2]), std::stoi(argv[3]), argc > 4 ? std::stoi(argv[4]) : 0);
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 2;
    }
}
