#include "support/made_up_host.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <filesystem>
#include <fstream>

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
    v1_ = true;
    without("/sys/fs/cgroup");
    std::string mounts;
    for (const char* controllers : {"cpuset", "memory", "cpu,cpuacct", "hugetlb"}) {
        mounts += fmt::format("cgroup /sys/fs/cgroup/{0} cgroup rw,{0} 0 0\n", controllers);
        cgroup(fmt::format("{}/machine.slice/tasks", controllers), "");
    }
    return file("/proc/mounts", mounts);
}

Host MadeUpHost::read(const std::string& name) const {
    return read_host(source(), name, true);
}

MadeUpHost& MadeUpHost::vm(const MadeUpVm& vm) {
    const unsigned pid = vm.id * 1000;
    const auto scope = [&](const char* controller) {
        return fmt::format(R"({}{}/machine-qemu\x2d{}\x2done\x2d{}.scope/)", v1_ ? controller : "", vm.parent,
                           vm.id + 1, vm.id);
    };
    cgroup(scope("memory/") + (v1_ ? "memory.usage_in_bytes" : "memory.current"),
           std::to_string(vm.charged.count));
    cgroup(scope("memory/") + "memory.stat", "anon 0");
    cgroup(scope("memory/") + "memory.numa_stat",
           v1_ ? fmt::format("hierarchical_anon={0} N0={0} N1=0", vm.charged.count / 4096)
               : fmt::format("anon N0={} N1=0", vm.charged.count));
    cgroup(scope("memory/") + "libvirt/cgroup.procs", std::to_string(pid));
    std::string command = fmt::format(
        "qemu-system-x86_64 -name guest=one-{},debug-threads=on -object secret,data=hunter2 -m size={}k -smp "
        "{},sockets=1 ",
        vm.id, vm.guest.kib(), std::max<std::size_t>(vm.vcpus.size(), 1));
    if (!vm.nodes.empty()) {
        command += fmt::format("-object memory-backend-ram,id=pc.ram,size={},host-nodes={},policy=bind ",
                               vm.guest.count, vm.nodes);
    }
    std::ranges::replace(command, ' ', '\0');
    recording_.files[fmt::format("/proc/{}/cmdline", pid)] = command;
    file(fmt::format("/proc/{}/status", pid),
         fmt::format("Name:\tqemu\nHugetlbPages:\t{} kB", vm.hugepages.kib()));
    for (std::size_t i = 0; i < vm.vcpus.size(); ++i) {
        const auto folder = fmt::format("libvirt/vcpu{}/", i);
        const auto task = fmt::format("/proc/{}/task/{}/", pid, pid + 1 + i);
        cgroup(scope("cpuset/") + folder + "cpuset.cpus", vm.vcpus[i]);
        cgroup(scope("cpuset/") + folder + (v1_ ? "tasks" : "cgroup.threads"), std::to_string(pid + 1 + i));
        cgroup(scope("cpu,cpuacct/") + folder + "cpu.stat",
               v1_ ? "throttled_time 250000000" : "throttled_usec 250000");
        file(task + "status", fmt::format("Name:\tCPU {}/KVM\nCpus_allowed_list:\t{}", i, vm.vcpus[i]))
            .file(task + "schedstat", "9 1500000000 3");
    }
    return *this;
}

MadeUpHost& MadeUpHost::process(unsigned pid, const std::string& name, const std::string& cgroup,
                                const std::string& cpus, bool of_kernel) {
    for (const auto& folder : {fmt::format("/proc/{}/", pid), fmt::format("/proc/{0}/task/{0}/", pid)}) {
        file(folder + "stat", fmt::format("{0} ({1}) S 1 1 1 0 -1 {2} 0 0 0 0 0 0 0 0 20 0 1 0 {0} 0", pid,
                                          name, of_kernel ? 0x200000 : 0));
        file(folder + "status", fmt::format("Name:\t{}\nCpus_allowed_list:\t{}", name, cpus))
            .file(folder + "cgroup", "0::" + cgroup);
    }
    return *this;
}

MadeUpHost& MadeUpHost::link(const std::string& path, const std::string& target) {
    recording_.links[path] = target;
    return *this;
}

void MadeUpHost::write_to(const std::string& folder) const {
    for (const auto& [path, text] : recording_.files) {
        std::filesystem::create_directories(std::filesystem::path(folder + path).parent_path());
        if (!(std::ofstream(folder + path) << text << std::flush)) throw Error({path}, "cannot write");
    }
}

}  // namespace sliceprobe
