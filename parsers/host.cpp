#include "parsers/host.hpp"

#include "base/id_list.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/groups.hpp"
#include "parsers/cgroup/hugepage_holders.hpp"
#include "parsers/cgroup/neighbours.hpp"
#include "parsers/cgroup/slice.hpp"
#include "parsers/kernel/host_work.hpp"
#include "parsers/kernel/meminfo.hpp"
#include "parsers/kernel/oom_log.hpp"
#include "parsers/kernel/topology.hpp"
#include "parsers/libvirt/hook.hpp"
#include "parsers/libvirt/vms.hpp"
#include "parsers/partition/applied.hpp"
#include "parsers/systemd/services.hpp"

namespace sliceprobe {

void read_layout_record(const FileSource& source, Host& host) {
    try {
        host.applied = read_applied(source);
    } catch (const Error& error) {
        host.applied_trouble = error.what();
    }
}

Host read_host(const FileSource& source, const std::string& slice, bool for_offer) {
    Host host;
    source.settle([&] {
        host = {};
        const CgroupTree tree = read_cgroup_tree(source);
        host.topology = read_topology(source);
        host.slice = read_slice(source, tree, host.topology, slice);
        const Controller memory(source, tree.memory, host.slice.path);
        host.charges = {memory.charged_against(host.slice.memory_max),
                        memory.charged_against(host.slice.memory_high)};
        read_layout_record(source, host);
        if (for_offer) {
            host.neighbours = read_neighbours(source, tree, host);
            host.hook = read_hook(source);
            host.vms = read_vms(source, tree, host.slice.path,
                                host.topology.nodes.size() > 1 ? VmDetail::placed : VmDetail::sized);
        }
        host.pages_outside = read_pages_outside(source, tree, host);
        // The kernel offers no snapshot. Two readings that agree stand in for one.
        if (read_slice(source, tree, host.topology, slice) != host.slice) {
            throw Changed("slice '" + slice + "' keeps changing while it is read");
        }
        if (read_online_cpus(source) != host.topology.online) {
            throw Changed({"/sys/devices/system/cpu/online"}, "keeps changing while the host is read");
        }
    });
    return host;
}

Host read_host(const FileSource& source, const Settings& settings) {
    return read_host(source, settings.slice, settings.policy.headroom.is_set());
}

Surroundings read_surroundings(const FileSource& source, const Host& host) {
    Surroundings around;
    source.settle([&] {
        around = {};
        const CgroupTree tree = read_cgroup_tree(source);
        read_groups(source, tree, host, around);
        around.isolated =
            kernel_list<CpuSet>(source.read("/sys/devices/system/cpu/isolated").value_or(File{}));
        around.available = find_meminfo(source.require("/proc/meminfo"), "MemAvailable");
        read_host_threads(source, tree, host.topology.online, around);
        around.services = read_services(source);
        around.vms = read_vms(source, tree, {}, VmDetail::all);
        const auto& own = around.lineage.empty() ? std::nullopt : around.lineage.back().oom;
        if (own && own->kills.value != 0) around.kills = read_oom_kills(source);
        around.interrupts = read_interrupts(source);
        if (const auto mask = source.read(workqueue_mask_file)) around.workqueue_cpus = kernel_mask(*mask);
    });
    return around;
}

}  // namespace sliceprobe
