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
    bool cpusets_on_v1 = false;
    std::vector<Domain> starting;
};

/// How strictly a start is judged. Each level includes the ones above it.
enum class Rigour {
    can_start,     ///< Its pins and its hugepages are there.
    kills_nobody,  ///< The memory that it takes at once, or on certain nodes, is there too.
    all_fit,       ///< Every guest on the host can touch all its memory.
};

/// Why the VM does not fit, in one line. None if it does.
std::optional<std::string> refusal(const Domain& domain, const AdmissionFacts& facts,
                                   Rigour rigour = Rigour::all_fit);

/// Whether `now` asks for no memory that it did not have `before`.
bool has_not_grown(const Domain& now, const Domain& before);

}  // namespace sliceprobe
