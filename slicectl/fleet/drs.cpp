#include "slicectl/fleet/drs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/digest.hpp"
#include "slicectl/fleet/front_end_files.hpp"

namespace sliceprobe {
namespace {

std::set<std::uint64_t> vms_to_block(const std::vector<OnedHost>& hosts, const Onehost& onehost) {
    const auto is_closed = [](const OnedHost& host) {
        return host.is_ours() && host.is_closed() && !host.vm_ids.empty();
    };
    std::set<std::uint64_t> vms;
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
std::vector<TemplateUpdate> updates_towards(const std::set<std::uint64_t>& wanted,
                                            const std::vector<DrsBlock>& blocks) {
    std::vector<TemplateUpdate> updates;
    for (const auto& block : blocks) {
        const auto subject = fmt::format("VM {}", block.vm);
        if (wanted.contains(block.vm) && !block.is_set)
            updates.push_back({"vm", block.vm, "ONEDRS_BLOCKED = YES\nSLICEPROBE_BLOCKED = YES\n", subject,
                               "keep OneDRS off it"});
        if (!wanted.contains(block.vm) && block.is_ours)
            updates.push_back({"vm", block.vm, "ONEDRS_BLOCKED = []\nSLICEPROBE_BLOCKED = []\n", subject,
                               "let OneDRS move it again"});
    }
    return updates;
}

}  // namespace

void block_drs_on_closed(const std::vector<OnedHost>& hosts, const Onehost& onehost, const Remotes& remotes,
                         Outlet& outlet) {
    const auto wanted = vms_to_block(hosts, onehost);
    const std::string note = wanted.empty() ? "" : digest_of(fmt::to_string(fmt::join(wanted, ",")));
    if (line_in(remotes.blocked()) == note) return;
    if (!outlet.execute({remotes.blocked(), "unfinished", "remember that VMs are being blocked for OneDRS"}))
        return;

    const auto updates = updates_towards(wanted, onehost.drs_blocks());
    const auto answers = outlet.execute(updates);
    // A locked VM would refuse again at each run.
    if (answers.size() == updates.size() && std::ranges::none_of(answers, &UpdateAnswer::unanswered))
        outlet.execute({remotes.blocked(), note, "remember which VMs are blocked"});
}

}  // namespace sliceprobe
