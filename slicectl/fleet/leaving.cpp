#include "slicectl/fleet/leaving.hpp"

#include "slicectl/fleet/updater.hpp"

namespace sliceprobe {

void erase_our_attributes(const Onehost& onehost, const Canary& kept, bool dry_run) {
    const HostList listed = onehost.list();
    for (const auto& host : listed.unreadable) {
        if (host.is_ours) throw Error(host.reason);
    }
    std::vector<PlannedUpdate> planned;
    for (const auto& host : listed.hosts) {
        if (!kept.includes(host.name)) planned.push_back({&host, erasure_of(host)});
    }
    if (!make_updates(onehost, planned, {.dry_run = dry_run}))
        throw Error("not every host has lost our attributes; run this again when oned answers");
}

}  // namespace sliceprobe
