#include "support/made_up_host.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "parsers/host.hpp"

namespace sliceprobe {

MadeUpHost::MadeUpHost(const Shape& shape) {
    const unsigned cores = shape.nodes * shape.cores_per_node;
    const auto all_cpus = fmt::format("0-{}", cores * shape.threads - 1);
    const auto all_nodes = fmt::format("0-{}", shape.nodes - 1);
    system("cpu/online", all_cpus).system("cpu/present", all_cpus).system("node/online", all_nodes);
    const Bytes free{shape.node_memory.count / 4 * 3};
    file("/proc/meminfo", fmt::format("MemTotal: {} kB\nMemFree: {} kB",
                                      (shape.node_memory * shape.nodes).kib(), (free * shape.nodes).kib()));
    for (unsigned node = 0; node < shape.nodes; ++node) {
        CpuSet on_node;
        for (unsigned core = 0; core < shape.cores_per_node; ++core) {
            CpuSet siblings;
            for (unsigned t = 0; t < shape.threads; ++t)
                siblings.insert(t * cores + node * shape.cores_per_node + core);
            for (const unsigned cpu : siblings) {
                system(fmt::format("cpu/cpu{}/topology/thread_siblings_list", cpu), siblings.ranges());
                system(fmt::format("cpu/cpu{}/topology/core_id", cpu), std::to_string(core));
            }
            on_node = on_node | siblings;
        }
        std::vector<int> distances(shape.nodes, 20);
        distances[node] = 10;
        system(fmt::format("node/node{}/cpulist", node), on_node.ranges());
        system(fmt::format("node/node{}/distance", node), fmt::to_string(fmt::join(distances, " ")));
        node_memory(node, shape.node_memory, free);
    }
    file("/proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0");
    cgroup("cpuset.cpus.effective", all_cpus).cgroup("cpuset.mems.effective", all_nodes);
    slice("memory.max", "max");
}

MadeUpHost& MadeUpHost::file(const std::string& path, const std::string& text) {
    recording_.files[path] = text + '\n';
    return *this;
}

MadeUpHost& MadeUpHost::system(const std::string& path, const std::string& text) {
    return file("/sys/devices/system/" + path, text);
}

MadeUpHost& MadeUpHost::cgroup(const std::string& path, const std::string& text) {
    return file("/sys/fs/cgroup/" + path, text);
}

MadeUpHost& MadeUpHost::slice(const std::string& name, const std::string& text) {
    return cgroup("machine.slice/" + name, text);
}

MadeUpHost& MadeUpHost::cpuset(const std::string& group, const std::string& cpus, const std::string& mems) {
    cgroup(group + "/cpuset.cpus", cpus).cgroup(group + "/cpuset.cpus.effective", cpus);
    return cgroup(group + "/cpuset.mems.effective", mems);
}

MadeUpHost& MadeUpHost::node_memory(unsigned node, Bytes total, Bytes free) {
    return system(
        fmt::format("node/node{}/meminfo", node),
        fmt::format("Node {0} MemTotal: {1} kB\nNode {0} MemFree: {2} kB", node, total.kib(), free.kib()));
}

MadeUpHost& MadeUpHost::hugepages(unsigned node, Bytes page_size, std::uint64_t pages, std::uint64_t free) {
    const auto folder = fmt::format("node/node{}/hugepages/hugepages-{}kB/", node, page_size.kib());
    return system(folder + "nr_hugepages", std::to_string(pages))
        .system(folder + "free_hugepages", std::to_string(free));
}

MadeUpHost& MadeUpHost::without(const std::string& start) {
    std::erase_if(recording_.files, [&](const auto& entry) { return entry.first.starts_with(start); });
    return *this;
}

MadeUpHost& MadeUpHost::on_v1() {
    without("/sys/fs/cgroup");
    std::string mounts;
    for (const char* controllers : {"cpuset", "memory", "cpu,cpuacct", "hugetlb"}) {
        mounts += fmt::format("cgroup /sys/fs/cgroup/{0} cgroup rw,{0} 0 0\n", controllers);
        cgroup(fmt::format("{}/machine.slice/tasks", controllers), "");
    }
    return file("/proc/mounts", mounts);
}

Host MadeUpHost::read(const std::string& name) const {
    return read_host(source(), name);
}

}  // namespace sliceprobe
