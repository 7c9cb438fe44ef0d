#pragma once

#include "model/capacity/capacity.hpp"

namespace sliceprobe {

/// A VM that is about to start.
struct Domain {
    std::string name;
    std::optional<CgroupPath> partition;  ///< Where it names another than libvirt's default.
    std::vector<MemoryPart> memory;
    unsigned vcpus = 1;
    std::vector<CpuSet> cpu_lists;
    std::vector<NodeSet> node_lists;
    bool takes_all_at_start = false;
    bool pins_memory = false;              ///< It has a VFIO or vDPA device.
    std::vector<std::string> pci_devices;  ///< The addresses of those that are passed through.
    Bytes pci_windows;                     ///< Theirs, which only the host shows.
};

struct AdmissionFacts {
    Host host;  ///< With its VMs and its neighbours.
    OverheadEstimate overhead;
    Bytes default_page_size;
    std::map<Bytes, PagePromises> promises;  ///< By page size.
    NodeBytes movable;                       ///< Memory that no device can pin.
    Bytes unreclaimable;                     ///< By the whole slice, and not reclaimable.
    bool cpusets_on_v1 = false;
    std::vector<Domain> starting;
    bool overcommit = false;
};

/// Why the VM does not fit, in one line. None if it does.
std::optional<std::string> refusal(const Domain& domain, const AdmissionFacts& facts);

}  // namespace sliceprobe
