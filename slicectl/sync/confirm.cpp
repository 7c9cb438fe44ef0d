#include "slicectl/sync/confirm.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <random>

#include "base/clock.hpp"
#include "base/quoting.hpp"
#include "base/waiting.hpp"
#include "base/write.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/fleet/renames.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

// The next reservation must not wait for hosts that are down.
constexpr std::chrono::seconds time_for_a_host(5);
constexpr std::chrono::seconds time_for_all_hosts(3);
// A host that has been silent for longer gets its file with the tree, when its agent starts.
constexpr std::chrono::seconds longest_silence(1500);

Remotes remotes_on_hosts(const Remotes& remotes) {
    const std::string folder = oned_setting(remotes, "SCRIPTS_REMOTE_DIR");
    return {folder.empty() ? "/var/tmp/one" : folder};
}

std::string delivery(const Remotes& copy, const OnedHost& host, const std::string& text) {
    return fmt::format("test ! -d {} || {{ mkdir -p {} && echo {} > {}; }}", shell_word(copy.ours()),
                       shell_word(copy.confirmations()), shell_word(text),
                       shell_word(copy.confirmation(host.id)));
}

void deliver(const Remotes& remotes, std::vector<const PlannedUpdate*> waiting, std::size_t at_once) {
    // So that the same dead hosts do not use up every run's time.
    std::ranges::shuffle(waiting, std::minstd_rand(static_cast<unsigned>(::getpid())));
    // The last go first: those that may be withholding memory, and not only repeating a report.
    std::ranges::stable_partition(waiting, [](const PlannedUpdate* each) {
        return each->host->confirmed.starts_with(each->update.confirmation.token + ' ');
    });
    const Remotes copy = remotes_on_hosts(remotes);
    const Deadline deadline(time_for_all_hosts);
    const auto next = [&]() -> std::optional<Job> {
        if (waiting.empty() || deadline.has_passed()) return std::nullopt;
        const OnedHost* host = waiting.back()->host;
        const std::string text = waiting.back()->update.confirmation.text();
        waiting.pop_back();
        return Job{{"ssh", "-o", "BatchMode=yes", "--", host->name, delivery(copy, *host, text)},
                   [host](const Ended& ended) {
                       if (!ended.failure) return;
                       complain("slicectl", about_host(*host, fmt::format("its nodes cannot be confirmed: {}",
                                                                          ended.failure->what())));
                   }};
    };
    run_jobs(next, {.timeout = time_for_a_host, .at_once = at_once});
}

bool can_be_told(const OnedHost& host) {
    if (host.is_offline() || (!host.reported && !host.is_erased())) return false;
    // A host's clock may be wrong, so oned's word for it counts too.
    return host.state == HostState::monitored ||
           (host.reported && seconds_now() - *host.reported < longest_silence);
}

}  // namespace

bool confirm(const Remotes& remotes, const Canary& canary, const std::vector<PlannedUpdate>& planned,
             const UpdateOptions& options) {
    if (options.dry_run || !owns_our_files(remotes)) return true;
    if (::mkdir(remotes.confirmations().c_str(), 0755) != 0 && errno != EEXIST)
        fail_with_errno(remotes.confirmations(), "create");

    std::vector<const PlannedUpdate*> waiting;
    bool all_written = true;
    for (const auto& each : planned) {
        const OnedHost& host = *each.host;
        const std::string text = each.update.confirmation.text();
        if (!each.in_force || text.empty()) continue;
        if (can_be_told(host) && host.confirmed != text) waiting.push_back(&each);
        try {
            overwrite_in_tree(remotes.confirmation(host.id), text);
            if (!read_rename(remotes, canary, host).has_lost_anything())
                overwrite_in_tree(remotes.known_name(host.id), host.name);
        } catch (const Error& error) {
            if (std::exchange(all_written, false)) complain("slicectl", error.what());
        }
    }
    if (!waiting.empty()) deliver(remotes, std::move(waiting), options.at_once);
    return all_written;
}

}  // namespace sliceprobe
