#include "slicectl/fleet/drs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/digest.hpp"
#include "base/waiting.hpp"
#include "base/write.hpp"
#include "model/findings/phrases.hpp"
#include "slicectl/fleet/connection.hpp"
#include "slicectl/fleet/front_end_files.hpp"

namespace sliceprobe {
namespace {

// Updates start for half of this, so that the next reservation does not wait for a fleet's VMs.
constexpr std::chrono::seconds time_for_vms(12);

std::set<std::uint64_t> vms_to_block(const std::vector<OnedHost>& hosts, const Onehost& onehost) {
    const auto is_closed = [](const OnedHost& host) {
        return host.is_ours() && host.in_error() && !host.vm_ids.empty();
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
        if (wanted.contains(block.vm) && !block.is_set)
            updates.push_back({"vm", block.vm, "ONEDRS_BLOCKED = YES\nSLICEPROBE_BLOCKED = YES\n"});
        if (!wanted.contains(block.vm) && block.is_ours)
            updates.push_back({"vm", block.vm, "ONEDRS_BLOCKED = []\nSLICEPROBE_BLOCKED = []\n"});
    }
    return updates;
}

std::vector<UpdateAnswer> update_some(const std::vector<TemplateUpdate>& updates) {
    if (updates.empty()) return {};
    auto answers = update_over_connection(updates, time_for_vms);
    if (!answers.empty()) return answers;
    const Deadline deadline(time_for_vms / 2);
    const auto next = [&]() -> std::optional<Job> {
        if (answers.size() == updates.size() || deadline.has_passed()) return std::nullopt;
        return update_by_command(updates[answers.size()],
                                 [&](const UpdateAnswer& answer) { answers.push_back(answer); });
    };
    run_jobs(next, {.timeout = time_for_vms});
    return answers;
}

}  // namespace

bool block_drs_on_closed(const std::vector<OnedHost>& hosts, const Onehost& onehost, const Remotes& remotes) {
    const auto wanted = vms_to_block(hosts, onehost);
    const std::string note = wanted.empty() ? "" : digest_of(fmt::to_string(fmt::join(wanted, ",")));
    if (read_if_present(remotes.blocked(), mebibyte).value_or(File{}).value() == note) return true;
    overwrite_in_tree(remotes.blocked(), "unfinished");

    const auto updates = updates_towards(wanted, onehost.drs_blocks());
    const auto answers = update_some(updates);
    const bool finished =
        answers.size() == updates.size() && std::ranges::none_of(answers, &UpdateAnswer::unanswered);
    // A locked VM would refuse again at each run.
    if (finished) overwrite_in_tree(remotes.blocked(), note);
    std::vector<std::string> failures;
    for (std::size_t i = 0; i < answers.size(); ++i) {
        if (!answers[i].failure.empty())
            failures.push_back(fmt::format("VM {}: {}", updates[i].id, answers[i].failure));
    }
    if (!failures.empty()) throw Error("ONEDRS_BLOCKED was not changed on " + first_few(failures, "; "));
    if (!answers.empty())
        print(fmt::format("Changed ONEDRS_BLOCKED on {} VMs, as hosts have closed or opened.\n",
                          answers.size()));
    return finished;
}

}  // namespace sliceprobe
