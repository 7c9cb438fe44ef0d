// OneDRS holds running VMs to their host's totals, so it plans to move every VM off a closed host. Disabling
// the host does not help. Totals that match its VMs would let a new VM take the place of one that ends. But
// from 7.4 on, OneDRS passes over a VM with ONEDRS_BLOCKED.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "slicectl/fleet/duties.hpp"
#include "slicectl/fleet/front_end_files.hpp"

namespace sliceprobe {
namespace {

std::set<std::int64_t> vms_to_block(const std::vector<OnedHost>& hosts, const Onehost& onehost) {
    const auto is_closed = [](const OnedHost& host) {
        return host.is_ours() && host.is_closed() && !host.vm_ids.empty();
    };
    std::set<std::int64_t> vms;
    if (std::ranges::none_of(hosts, is_closed)) return vms;
    for (const auto& cluster : onehost.clusters()) {
        for (const auto& host : hosts) {
            if (cluster.uses_drs && host.cluster == cluster.id && is_closed(host))
                vms.insert(host.vm_ids.begin(), host.vm_ids.end());
        }
    }
    return vms;
}

// What a VM's owner has chosen stays. An empty vector removes an attribute.
std::vector<TemplateUpdate> updates_towards(const std::set<std::int64_t>& wanted,
                                            const std::vector<OnedVm>& vms) {
    std::vector<TemplateUpdate> updates;
    for (const auto& vm : vms) {
        const auto update = [&](const char* value, const char* purpose) {
            updates.push_back({"vm", static_cast<std::uint64_t>(vm.id),
                               fmt::format("ONEDRS_BLOCKED = {0}\nSLICEPROBE_BLOCKED = {0}\n", value),
                               fmt::format("VM {}", vm.id), purpose});
        };
        if (wanted.contains(vm.id) && !vm.is_blocked) update("YES", "keep OneDRS off it");
        if (!wanted.contains(vm.id) && vm.blocked_by_us) update("[]", "let OneDRS move it again");
    }
    return updates;
}

}  // namespace

// The list of VMs is slow, so a note in the tree tells whether those to block have changed.
void block_drs_on_closed(const std::vector<OnedHost>& hosts, const Onehost& onehost, const Remotes& remotes,
                         Outlet& outlet) {
    const auto wanted = vms_to_block(hosts, onehost);
    const std::string note = wanted.empty() ? "" : digest_of(fmt::to_string(fmt::join(wanted, ",")));
    if (line_in(remotes.blocked()) == note) return;
    if (!outlet.execute({remotes.blocked(), "unfinished", "remember that VMs are being blocked for OneDRS"}))
        return;

    const auto updates = updates_towards(wanted, onehost.vms());
    const auto answers = outlet.execute(updates);
    // A refusal counts as done, since a locked VM would refuse again at each run.
    if (answers.size() == updates.size() && std::ranges::none_of(answers, &UpdateAnswer::unanswered))
        outlet.execute({remotes.blocked(), note, "remember which VMs are blocked"});
}

}  // namespace sliceprobe
