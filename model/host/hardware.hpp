#pragma once

#include <string>
#include <vector>

#include "base/id_set.hpp"

namespace sliceprobe {

struct Device {
    enum class Kind { network, disk, partition, pci };

    std::string name;
    Kind kind = Kind::pci;
    std::string alias;                     ///< Its name in `/dev/mapper`.
    NodeSet nodes;                         ///< Those of the hardware that it leads to.
    bool has_unknown_node = false;         ///< The firmware does not say where some of that is.
    std::vector<std::string> pci_folders;  ///< Of that hardware, in sysfs.
};

/// What `plan` and `explain` read beyond the topology. The report needs none of it.
struct Hardware {
    std::vector<CpuSet> caches;  ///< The CPUs of each last-level cache.
    std::vector<CpuSet> kinds;   ///< The CPUs of each kind of core. Empty where there is one kind.
    std::vector<Device> devices;
    std::vector<std::string> portless;  ///< Network interfaces that lead to no hardware.
};

}  // namespace sliceprobe
