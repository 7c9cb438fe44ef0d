#include "slicectl/status/reading.hpp"

#include "model/oned/books.hpp"

namespace sliceprobe {
namespace {

constexpr int most_rereadings = 3;

bool seems_wrong(const OnedHost& host) {
    return host.is_ours() && (any_warning(audit_books(host)) || !unaccounted_vms(host).empty());
}

// Of `doubted`, the hosts that have changed since, as they are now.
std::vector<OnedHost> changed_hosts(const Onehost& onehost,
                                    const std::map<std::uint64_t, OnedHost*>& doubted) {
    std::vector<OnedHost> changed = onehost.list().hosts;
    std::erase_if(changed, [&](const OnedHost& host) {
        return !doubted.contains(host.id) || has_same_books(host, *doubted.at(host.id));
    });
    return changed;
}

void add_vms(const Onehost& onehost, FleetReading& reading) {
    std::vector<OnedHost>& hosts = reading.hosts;
    {
        const auto vms = onehost.vms();
        assign_vms(hosts, vms);
        reading.pending_vms = std::ranges::count(vms, OnedVm::State::pending, &OnedVm::state);
    }
    std::map<std::uint64_t, OnedHost*> doubted;
    for (auto& host : hosts) {
        if (seems_wrong(host)) doubted.emplace(host.id, &host);
    }
    for (int round = 0; round < most_rereadings && !doubted.empty(); ++round) {
        auto changed = changed_hosts(onehost, doubted);
        if (!changed.empty()) assign_vms(changed, onehost.vms());
        std::map<std::uint64_t, OnedHost*> still;
        for (auto& host : changed) {
            OnedHost& kept = *doubted.at(host.id);
            kept = std::move(host);
            if (seems_wrong(kept)) still.emplace(kept.id, &kept);
        }
        doubted = std::move(still);
    }
}

}  // namespace

FleetReading read_hosts_and_vms(const Onehost& onehost) {
    HostList list = onehost.list();
    FleetReading reading{std::move(list.hosts)};
    try {
        add_vms(onehost, reading);
    } catch (const Error& error) {
        for (auto& host : reading.hosts) host.vms.clear();
        reading.vms_trouble = error.what();
    }
    for (auto& each : list.unreadable) reading.hosts.emplace_back(std::move(each.host)).fault = each.reason;
    return reading;
}

}  // namespace sliceprobe
