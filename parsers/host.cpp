#include "parsers/host.hpp"

#include "base/id_list.hpp"
#include "base/waiting.hpp"
#include "model/oned/remotes.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/neighbours.hpp"
#include "parsers/cgroup/slice.hpp"
#include "parsers/cgroup/usage.hpp"
#include "parsers/exclusive/holdings.hpp"
#include "parsers/kernel/host_work.hpp"
#include "parsers/kernel/meminfo.hpp"
#include "parsers/kernel/topology.hpp"
#include "parsers/libvirt/definitions.hpp"
#include "parsers/libvirt/hook.hpp"
#include "parsers/libvirt/vms.hpp"
#include "parsers/opennebula/notes.hpp"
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

void take_memory(const Memory& memory, std::chrono::sys_seconds now, Host& host) {
    host.booked = memory.booked;
    host.kills_are_old =
        host.oom && host.oom->kills.value == memory.kills && now - memory.killed_at > kills_warn_for;
}

namespace {

// The fleet's probe leaves what it remembers in the host's copy of the tree. That is only read, never run.
void read_memory_in(const FileSource& source, const std::string& tree, Host& host) {
    try {
        std::optional<Sent> latest;
        const std::string folder = Remotes{tree}.ours();
        for (const auto& name : source.list(folder, Entries::files)) {
            const auto file = name.starts_with("run-") && name.ends_with(".json")
                                  ? source.read((folder + '/').append(name))
                                  : std::nullopt;
            auto sent = file ? parse_note<Sent>(file->text) : std::nullopt;
            if (sent && (!latest || sent->time > latest->time)) latest = std::move(sent);
        }
        if (latest) take_memory(latest->memory, seconds_now(), host);
    } catch (const Error&) {
        return;  // Then nothing is known of oned, as on a host without the fleet's probe.
    }
}

// The launcher passes the settings file of its own tree. That tree is on this machine, even under `--root`.
void read_fleets_memory(const FileSource& source, const std::string& settings_file, Host& host) {
    const std::string tail = Remotes{}.settings();
    if (!settings_file.starts_with('/') || !settings_file.ends_with(tail))
        return read_memory_in(source, Remotes::on_hosts, host);
    const std::string tree = settings_file.substr(0, settings_file.size() - tail.size());
    source.is_live() ? read_memory_in(source, tree, host) : read_memory_in(*open_root("/"), tree, host);
}

// The report's totals do not depend on these two, so an unreadable file does not fail it.
void read_use(const FileSource& source, const CgroupTree& tree, Host& host) {
    try {
        host.unreclaimable = Controller(source, tree.memory, host.slice.path).unreclaimable();
        host.oom = read_kills_of_vms(source, tree, host.slice.path);
    } catch (const Changed&) {
        throw;
    } catch (const Error&) {
        return;
    }
}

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
                                 [&](const Vm& vm) { return path.holds(vm.cgroup) && !vm.is_container; });
        } else if (for_offer) {
            host.vms = read_vms(source, tree, path,
                                host.topology.nodes.size() > 1 ? VmDetail::placed : VmDetail::sized);
        }
        if (for_offer) {
            host.neighbours = read_neighbours(source, tree, host);
            host.hook = read_hook(source);
            read_use(source, tree, host);
            host.has_vm_slice =
                path.is_root() && tree.has(source, CgroupPath::from_name(default_vm_slice, {}));
        }
        read_pages_outside(source, tree, host);
        // The kernel offers no snapshot. So this reads the slice again, and starts anew if the readings
        // differ.
        if (read_slice(source, tree, host.topology, slice) != host.slice) {
            throw Changed("slice '" + slice + "' keeps changing while it is read");
        }
        if (read_online_cpus(source) != host.topology.online) {
            throw Changed({"/sys/devices/system/cpu/online"}, "keeps changing while the host is read");
        }
    });
    return host;
}

Surroundings read_surroundings(const FileSource& source, const Host& host, std::vector<Vm> vms) {
    Surroundings around;
    source.settle([&] {
        around = {};
        const CgroupTree tree = read_cgroup_tree(source);
        read_groups(source, tree, host, around);
        around.isolated =
            kernel_list<CpuSet>(source.read("/sys/devices/system/cpu/isolated").value_or(File{}));
        around.available = find_meminfo(source.require("/proc/meminfo"), "MemAvailable");
        around.holdings = read_holdings(source, read_claims(source, default_claims_folder));
        read_host_threads(source, tree, host.topology.online, vms, around);
        for (const auto& [size, promises] : read_page_promises(source, host.topology)) {
            if (promises.is_made_on_demand) around.pages_on_demand.insert(size);
        }
        around.services = read_services(source);
        around.definitions = read_definitions(source);
        const auto has_kills = [](const std::optional<OomCounters>& oom) {
            return oom && oom->kills.value != 0;
        };
        if (has_kills(host.oom) || std::ranges::any_of(around.neighbours, has_kills, &Group::oom))
            around.kills = read_oom_kills(source);
        around.interrupts = read_interrupts(source);
        if (const auto mask = source.read(workqueue_mask_file)) around.workqueue_cpus = kernel_mask(*mask);
    });
    around.vms = std::move(vms);
    return around;
}

}  // namespace

Host read_host(const FileSource& source, const std::string& slice, bool for_offer) {
    return read_host_with(source, slice, for_offer, nullptr);
}

Host read_host(const FileSource& source, const Settings& settings) {
    Host host = read_host(source, settings.slice, settings.policy.headroom.is_set());
    if (settings.policy.headroom.is_set()) read_fleets_memory(source, settings.file, host);
    return host;
}

Surroundings read_what_can_harm(const FileSource& source, const Host& host) {
    Surroundings around{.neighbours = host.neighbours.groups};
    const CgroupPath& slice = host.slice.path;
    std::erase_if(around.neighbours,
                  [&](const Group& group) { return slice.holds(group.path) || !group.path.unit(); });
    source.settle([&] {
        const CgroupTree tree = read_cgroup_tree(source);
        around.lineage.clear();
        for (std::size_t depth = 1; depth <= slice.depth(); ++depth)
            read_memory_of(source, tree, host, around.lineage.emplace_back(Group{slice.ancestor(depth)}));
        around.available = find_meminfo(source.require("/proc/meminfo"), "MemAvailable");
        around.vms = vms_that_can_come_to_harm(source, tree, host);
    });
    return around;
}

Facts read_host_and_surroundings(const FileSource& source, const std::string& slice, const Policy& policy,
                                 const std::string& settings_file) {
    std::vector<Vm> vms;
    Facts facts{read_host_with(source, slice, true, &vms), policy};
    read_fleets_memory(source, settings_file, facts.host);
    facts.around = read_surroundings(source, facts.host, std::move(vms));
    return facts;
}

}  // namespace sliceprobe
