#pragma once

#include <chrono>

/// How long the front-end's commands wait, where `--timeout` does not say.
namespace sliceprobe::times {

using std::chrono::seconds;

/// That of sliceprobe-sync.timer, which starts no run while the last one lasts.
constexpr seconds timers_period(10);
// Together these two stay below that period, so that no reservation waits for hosts that are down.
constexpr seconds to_start_deliveries(3);
constexpr seconds for_a_delivery(5);
/// Someone may have overwritten the zone's template, so the digest is announced again this often.
constexpr seconds between_announcements(600);
/// From the moment that onecfg makes its backup until it writes the result.
constexpr seconds longest_onecfg_run(600);

/// With 64 hosts at a time, a hundred take 40 s even if all of them hang.
constexpr seconds for_a_preview(20);
/// `onehost sync` copies the tree to every host of the fleet.
constexpr seconds for_a_sync_of_hosts(3600);
/// Enough for another installer that changes only files, as a package's trigger does.
constexpr seconds for_another_installer(60);
/// It may have to ask a directory server.
constexpr seconds for_getent(60);

}  // namespace sliceprobe::times
