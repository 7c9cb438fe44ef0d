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
};

struct AdmissionFacts {
    Host host;  ///< With its VMs and its neighbours.
    OverheadEstimate overhead;
    Bytes default_page_size;
    std::map<Bytes, std::uint64_t> reserved_pages;  ///< Free, and promised to a process. By their size.
    Bytes unreclaimable;                            ///< By the whole slice, and not reclaimable.
    bool cpusets_on_v1 = false;
    std::vector<Domain> starting;
    bool overcommit = false;
};

/// Why the VM does not fit, in one line. None if it does.
std::optional<std::string> refusal(const Domain& domain, const AdmissionFacts& facts);

}  // namespace sliceprobe
