#pragma once

#include "model/oned/hold.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

/// What `slicectl sync` does about one host.
struct HostUpdate {
    bool due = false;
    bool urgent = false;     ///< oned would abort on the host as it stands, or once a VM has left it.
    std::string attributes;  ///< Any update makes oned apply `ISOLCPUS`, so this is usually empty.
    std::string purpose;
    std::vector<std::string> notes;
};

/// For a host that is ours or erased. Never leaves a node open to the abort, and never frees a placeholder.
HostUpdate update_for(const OnedHost& host);

/// What the host may be told once that update is made. None for a host that `sync` leaves alone.
std::optional<Confirmation> confirmation_for(const OnedHost& host);

/// A host reports every 600 s, so one that is silent for this long has missed two reports.
constexpr std::chrono::seconds longest_silence(1500);

/// Whether the host can be reached, and its last report lacks this `answer`.
bool needs_delivery(const OnedHost& host, const std::string& answer, std::chrono::sys_seconds now);

// `before` is the `ISOLCPUS` that the host had without us. The placeholders stay reserved beside it.

/// Gives the host that list back, and empties its `CGROUP_SLICE`. The probe's next report undoes both.
HostUpdate release_of(const OnedHost& host, const CpuSet& before = {});

/// Removes every attribute of ours from the host's template, and puts back what our remedies have replaced.
/// A host that still has our report also gets that list back.
HostUpdate erasure_of(const OnedHost& host, const CpuSet& before = {});

/// What another writer has done to `ISOLCPUS` since our report.
struct Overwrite {
    CpuSet dropped;
    CpuSet added;

    bool empty() const { return dropped.empty() && added.empty(); }
};

Overwrite overwrite_of(const OnedHost& host);

/// `put 'isolate = 2-3,5' under [host kvm1] in the settings`, with the CPUs that it isolates already.
std::string how_to_keep(const OnedHost& host, const CpuSet& cpus);

}  // namespace sliceprobe
