#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "base/id_set.hpp"

namespace sliceprobe {

/// The affinity of every thread below a v2 cgroup. Before Linux 6.2, turning the cpuset controller on or off
/// in a cgroup resets all of these, so one workload's cpuset would unpin its neighbours.
class SavedPins {
public:
    explicit SavedPins(const std::string& folder);

    /// Ties each thread again that has gained CPUs since.
    void restore() const;

private:
    std::map<pid_t, CpuSet> pins_;
};

}  // namespace sliceprobe
