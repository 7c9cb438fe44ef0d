#include "model/oned/host.hpp"

#include <array>
#include <charconv>

#include "base/text.hpp"
#include "model/capacity/capacity.hpp"
#include "model/capacity/qemu_share.hpp"

namespace sliceprobe {

std::vector<OnedThread> OnedNode::threads() const {
    std::vector<OnedThread> all;
    for (const auto& core : cores) all.insert(all.end(), core.begin(), core.end());
    return all;
}

CpuSet OnedNode::cpus() const {
    std::vector<unsigned> ids;
    std::ranges::transform(threads(), std::back_inserter(ids), &OnedThread::cpu);
    return CpuSet(std::move(ids));
}

Bytes OnedNode::allocated_hugepages() const {
    Bytes size;
    for (const auto& pool : pools) size += pool.page_size * pool.used;
    return size;
}

Bytes OnedNode::hugepages() const {
    Bytes size;
    for (const auto& pool : pools) size += pool.page_size * pool.pages;
    return size;
}

bool OnedNode::is_wholly_reserved() const {
    return std::ranges::all_of(threads(),
                               [](const auto& each) { return each.owner == OnedThread::reserved; });
}

std::string_view name_of(HostState state) {
    constexpr std::array names{"init", "monitored", "error", "disabled", "offline", "unknown"};
    return names.at(static_cast<std::size_t>(state));
}

CpuSet OnedHost::cpus() const {
    std::vector<unsigned> ids;
    for (const auto& node : nodes)
        std::ranges::transform(node.threads(), std::back_inserter(ids), &OnedThread::cpu);
    return CpuSet(std::move(ids));
}

CpuSet OnedHost::placeholders() const {
    return cpus().where([](unsigned cpu) { return cpu >= first_placeholder; });
}

// A core whose lowest thread is outside the slice is reserved whole; see `pinnable_cpus`.
CpuSet OnedHost::outside_slice() const {
    std::vector<unsigned> cpus(ignored.begin(), ignored.end());
    for (const auto& node : nodes) {
        for (const auto& core : node.cores) {
            if (!core.empty() && ignored.contains(core.front().cpu))
                std::ranges::transform(core, std::back_inserter(cpus), &OnedThread::cpu);
        }
    }
    return CpuSet(std::move(cpus));
}

bool OnedHost::can_pin_on(const OnedNode& node) const {
    const CpuSet left = node.cpus() - own_isolcpus;
    return !left.empty() && left.lowest() < first_placeholder;
}

Bytes OnedHost::hugepages() const {
    Bytes size;
    for (const auto& node : nodes) size += node.hugepages();
    return size;
}

std::map<std::int64_t, CpuSet> OnedHost::pins_among(const CpuSet& cpus) const {
    std::map<std::int64_t, CpuSet> by_vm;
    for (const auto& node : nodes) {
        for (const auto& [cpu, owner] : node.threads()) {
            if (owner >= 0 && cpus.contains(cpu) && vm_ids.contains(owner)) by_vm[owner].insert(cpu);
        }
    }
    return by_vm;
}

std::map<std::int64_t, CpuSet> OnedHost::vms_on(const CpuSet& cpus) const {
    auto by_vm = pins_among(cpus);
    for (const auto& vm : vms) {
        if (CpuSet among = vm.cpus() & cpus; vm.host == id && !among.empty())
            by_vm.try_emplace(vm.id, std::move(among));
    }
    return by_vm;
}

const OnedVm* OnedHost::find_vm(std::int64_t vm) const {
    const auto found = std::ranges::find(vms, vm, &OnedVm::id);
    return found == vms.end() ? nullptr : &*found;
}

std::optional<Reserved> Reserved::read(std::string_view text) {
    Reserved reserved{.is_percentage = text.ends_with('%')};
    text.remove_suffix(reserved.is_percentage ? 1 : 0);
    if (text.starts_with('+')) text.remove_prefix(1);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), reserved.amount);
    return error == std::errc{} && end == text.end() ? std::optional(reserved) : std::nullopt;
}

Overcommit OnedHost::overcommit() const {
    const auto reserved = Reserved::read(reserved_memory_in_force());
    if (!reserved) return {};
    const auto kib =
        -std::clamp<std::int64_t>(reserved->amount, -static_cast<std::int64_t>(beyond_any_memory.kib()), 0);
    return {kib != 0, reserved->is_percentage ? Bytes{} : Bytes::from_kib(kib)};
}

// Evidence can hold "; " too, but never before a word with a colon.
std::vector<std::pair<std::string_view, std::string_view>> findings_in(std::string_view status) {
    std::vector<std::pair<std::string_view, std::string_view>> findings;
    if (take_until(status, ' ') != "warning:") return findings;
    const auto starts_a_finding = [&](std::size_t at) {
        const auto end = status.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", at);
        return end != at && end != std::string_view::npos && status.substr(end).starts_with(": ");
    };
    while (!status.empty()) {
        auto end = status.find("; ");
        while (end != std::string_view::npos && !starts_a_finding(end + 2)) end = status.find("; ", end + 2);
        auto evidence = status.substr(0, end);
        const auto name = take_until(evidence, ':');
        findings.emplace_back(name, trim(evidence));
        status.remove_prefix(end == std::string_view::npos ? status.size() : end + 2);
    }
    return findings;
}

std::vector<std::string> OnedHost::told(std::string_view finding) const {
    std::vector<std::string> all;
    // When the probe fails, the shim sets only the status. The other attributes are then out of date.
    for (const std::string* text : {&status, &harm}) {
        if (probe_has_failed() || text->find(finding) == std::string::npos) continue;
        for (const auto& [said, evidence] : findings_in(*text)) {
            if (said == finding) all.emplace_back(evidence);
        }
    }
    return all;
}

bool may_be_overcommitted_by_cluster(const OnedHost& host) {
    return host.is_ours() && !host.probe_has_failed() && !host.is_offline() && host.reserved_memory.empty() &&
           (host.max_memory > host.total_memory || host.total_memory == Bytes{});
}

void follow_clusters(std::vector<OnedHost>& hosts, const std::vector<OnedCluster>& clusters) {
    std::map<std::int64_t, const OnedCluster*> by_id;
    for (const auto& cluster : clusters) by_id.emplace(cluster.id, &cluster);
    for (auto& host : hosts) {
        const auto cluster = by_id.find(host.cluster);
        if (cluster == by_id.end()) continue;
        host.clusters_reserved_cpu = cluster->second->reserved_cpu;
        host.clusters_reserved_memory = cluster->second->reserved_memory;
    }
}

// The list of hosts does not say how many VMs a node has. A node with a third of the booked memory is taken
// to have a third of the VMs.
Booked booked_on(const OnedHost& host) {
    Booked booked{.overcommit = host.overcommit()};
    const std::size_t vms = host.driver == "lxc" ? 0 : host.vm_ids.size();
    for (const auto& node : host.nodes) {
        for (const auto& pool : node.pools) {
            if (pool.used != 0) booked.pages.push_back({node.id, pool.page_size, pool.used});
        }
        if (node.usage_kib < 0) booked.debts[node.id] = Bytes::from_kib(-node.usage_kib);
        const auto room = host.room.nodes.find(node.id);
        if (room == host.room.nodes.end()) continue;
        const Crowd crowd = crowd_in(room->second - node.hugepages(),
                                     in_proportion({vms}, node.allocated(), host.allocated_memory).count,
                                     node.allocated() - node.allocated_hugepages());
        if (crowd.vms != 0) booked.crowds_on_nodes[node.id] = crowd;
    }
    // An update that erases our report leaves its total.
    const Bytes room = host.room.host ? *host.room.host - host.hugepages() : host.total_memory;
    booked.crowd = crowd_in(room, vms, host.allocated_memory - host.allocated_hugepages);
    return booked;
}

void assign_vms(std::vector<OnedHost>& hosts, const std::vector<OnedVm>& vms) {
    std::map<std::int64_t, const OnedVm*> by_id;
    std::multimap<std::uint64_t, const OnedVm*> by_host;
    for (const auto& vm : vms) {
        if (!vm.host) continue;
        by_id.emplace(vm.id, &vm);
        by_host.emplace(*vm.host, &vm);
    }
    for (auto& host : hosts) {
        host.vms.clear();
        for (auto [at, end] = by_host.equal_range(host.id); at != end; ++at) host.vms.push_back(*at->second);
        for (const auto id : host.vm_ids) {
            if (const auto vm = by_id.find(id); vm != by_id.end() && vm->second->host != host.id)
                host.vms.push_back(*vm->second);
        }
    }
}

std::string Reservations::change() const {
    std::string text;
    if (!to_reserve.empty()) text = "reserve " + to_reserve.ranges();
    if (!to_free.empty()) text += (text.empty() ? "free " : " and free ") + to_free.ranges();
    return text;
}

Reservations compare_reservations(const OnedHost& host, const CpuSet& forbidden) {
    Reservations result{.known = host.cpus(), .forbidden_by_vm = host.pins_among(forbidden)};
    std::map<unsigned, const OnedCore*> core_of;
    for (const auto& node : host.nodes) {
        for (const auto& core : node.cores) {
            for (const auto& [cpu, owner] : core) {
                // Within one core a CPU repeats for each VM that shares it.
                if (core_of.try_emplace(cpu, &core).first->second != &core) result.twice.insert(cpu);
                if (owner == OnedThread::reserved) result.reserved.insert(cpu);
                if (owner == OnedThread::free && forbidden.contains(cpu)) result.to_reserve.insert(cpu);
            }
        }
    }
    result.to_free = result.reserved - forbidden;
    return result;
}

// It prefers a CPU that a VM holds, since no other VM can get that. Next comes one that is free already, so
// that each run chooses the same.
std::optional<unsigned> spared_cpu(const OnedNode& node, const CpuSet& forbidden) {
    if (!node.needs_a_cpu() || !(node.cpus() - forbidden).empty()) return std::nullopt;
    std::optional<std::pair<std::int64_t, unsigned>> best;
    for (const auto& [cpu, owner] : node.threads()) {
        const std::pair rank(std::min<std::int64_t>(owner, 0), cpu);
        if (cpu < first_placeholder && (!best || rank > *best)) best = rank;
    }
    return best ? std::optional(best->second) : std::nullopt;
}

}  // namespace sliceprobe
