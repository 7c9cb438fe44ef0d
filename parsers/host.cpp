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

namespace {

// With `all_vms`, each VM is read once and in full, whichever slice it is in.
Host read_host_with(const FileSource& source, const std::string& slice, bool for_offer,
                    std::vector<Vm>* all_vms) {
    Host host;
    source.settle([&] {
        host = {};
        const CgroupTree tree = read_cgroup_tree(source);
        host.topology = read_topology(source);
        host.slice = read_slice(source, tree, host.topology, slice);
        const CgroupPath& path = host.slice.path;
        const Controller memory(source, tree.memory, path);
        host.charges = {memory.charged_against(host.slice.memory_max),
                        memory.charged_against(host.slice.memory_high)};
        read_layout_record(source, host);
        if (all_vms != nullptr) {
            *all_vms = read_vms(source, tree, path, VmDetail::all);
            std::ranges::copy_if(*all_vms, std::back_inserter(host.vms),
                                 [&](const Vm& vm) { return path.holds(vm.cgroup); });
        } else if (for_offer) {
            host.vms = read_vms(source, tree, path,
                                host.topology.nodes.size() > 1 ? VmDetail::placed : VmDetail::sized);
        }
        if (for_offer) {
            host.neighbours = read_neighbours(source, tree, host);
            host.hook = read_hook(source);
            host.has_vm_slice =
                path.is_root() && tree.has(source, CgroupPath::from_name(default_vm_slice, {}));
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
        const auto& own = around.lineage.empty() ? std::nullopt : around.lineage.back().oom;
        if (own && own->kills.value != 0) around.kills = read_oom_kills(source);
        around.interrupts = read_interrupts(source);
        if (const auto mask = source.read(workqueue_mask_file)) around.workqueue_cpus = kernel_mask(*mask);
    });
    return around;
}

}  // namespace

Host read_host(const FileSource& source, const std::string& slice, bool for_offer) {
    return read_host_with(source, slice, for_offer, nullptr);
}

Host read_host(const FileSource& source, const Settings& settings) {
    return read_host(source, settings.slice, settings.policy.headroom.is_set());
}

Facts read_host_and_surroundings(const FileSource& source, const std::string& slice, const Policy& policy) {
    std::vector<Vm> vms;
    Facts facts{read_host_with(source, slice, true, &vms), policy};
    facts.around = read_surroundings(source, facts.host);
    facts.around.vms = std::move(vms);
    return facts;
}

}  // namespace sliceprobe
