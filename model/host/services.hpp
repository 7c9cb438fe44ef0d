#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/id_set.hpp"
#include "model/host/cgroup_path.hpp"

namespace sliceprobe {

/// CPUs that a service will ask for at its next start, and cannot start without.
struct CpuDemand {
    std::string unit;
    std::string setting;  ///< Such as `CPUAffinity`.
    CpuSet cpus;
    bool needs_each = false;  ///< It starts a thread on each of them. Otherwise one of them is enough.
    std::string slice;        ///< The one below the root in which its own files put it.
};

/// What the host's configuration says of its services.
struct Services {
    std::set<std::string> units;  ///< Those that have a file or run, and the scopes of containers.
    bool lists_all = true;        ///< A recording has only the units that demand CPUs.
    std::vector<CpuDemand> demands;
    std::vector<CgroupPath>
        running;  ///< Services and scopes. A recording has only those that a layout lists.
    std::size_t containers_among_vms = 0;  ///< podman's, in `machine.slice`.
    std::vector<std::string> troubles;     ///< Why a file that may hold a demand could not be read.
};

/// Whether an entry of a layout's `services` covers a unit: by its name, its template or a `PREFIX-*`.
bool covers_unit(std::string_view entry, std::string_view unit);

/// The service that a cgroup belongs to. Empty for none, and for a user's own, which no layout moves.
std::string service_holding(const CgroupPath& cgroup);

/// The `CPUAffinity=` of a running service: its own, or else that of its template.
const CpuDemand* configured_affinity(const std::string& unit, const std::vector<CpuDemand>& demands);

}  // namespace sliceprobe
