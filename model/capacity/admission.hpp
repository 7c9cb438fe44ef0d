#pragma once

#include "model/capacity/capacity.hpp"

namespace sliceprobe {

/// Hugepages that must come from certain nodes.
struct PageNeed {
    Bytes page_size;  ///< Zero for the host's default.
    Bytes size;
    NodeSet nodes;  ///< Empty for any.
};

/// A VM that is about to start.
struct Domain {
    std::string name;
    std::optional<CgroupPath> partition;  ///< Where it names one.
    Bytes memory;                         ///< Its present size, with hugepages.
    unsigned vcpus = 1;
    CpuSet cpus;
    NodeSet nodes;
    std::vector<PageNeed> hugepages;
};

struct AdmissionFacts {
    Host host;  ///< With its VMs.
    Policy policy;
    Bytes default_page_size;
    Bytes held;  ///< By the whole slice, and not reclaimable.
    std::vector<Domain> starting;
    bool overcommit = false;
};

/// Why the VM does not fit, in one line. None if it does.
std::optional<std::string> refusal(const Domain& domain, const AdmissionFacts& facts);

}  // namespace sliceprobe
