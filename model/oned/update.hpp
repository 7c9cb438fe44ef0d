#pragma once

#include "model/oned/confirmation.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

/// What `slicectl sync` does about one host.
struct HostUpdate {
    bool due = false;
    bool urgent = false;     ///< oned would abort on the host as it stands, or once a VM has left it.
    std::string attributes;  ///< Any update makes oned apply `ISOLCPUS`, so this is usually empty.
    std::string purpose;
    std::vector<std::string> notes;
    std::optional<Confirmation> confirmation;  ///< What holds once the update is made.
};

/// For a host that is ours or erased. Never leaves a node open to the abort, and never frees a placeholder.
HostUpdate update_for(const OnedHost& host);

/// Whether the host can be reached, and its last report lacks this `answer`.
bool needs_delivery(const OnedHost& host, const std::string& answer, std::chrono::sys_seconds now);

// `before` is the `ISOLCPUS` that the host had without us. The placeholders stay reserved beside it.

/// Gives that back, and clears our mark, until the probe next reports.
HostUpdate release_of(const OnedHost& host, const CpuSet& before = {});

/// Does the same if the host has had our report. It also removes every attribute of ours from its template,
/// and puts back what our remedies have replaced.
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
