#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/host/cgroup_path.hpp"
#include "model/host/guest.hpp"

namespace sliceprobe {

/// The CPUs that a domain gives some of its threads.
struct DomainPin {
    enum class Of { vcpu, unplugged_vcpu, emulator, iothread };

    Of of = Of::vcpu;
    std::string threads;  ///< Such as `vCPU 0-3`.
    CpuSet cpus;
};

/// What libvirt keeps of a domain for later: for its next start, or for the vCPUs that it may yet get.
struct Definition {
    enum class Kind { defined, autostart, running };

    std::string name;
    Kind kind = Kind::defined;
    std::optional<CgroupPath> partition;  ///< Where it names another than libvirt's default.
    std::vector<DomainPin> pins;
    std::vector<MemoryPart> memory;
    std::vector<NodeSet> node_lists;
    unsigned vcpus = 1;
};

struct Definitions {
    std::vector<Definition> domains;
    std::vector<std::string> troubles;  ///< Why others could not be read. Only root may read them.
    Bytes default_page_size;
};

/// One pin for all vCPUs that have the same CPUs. `by_vcpu` has each one's, by its index.
std::vector<DomainPin> pins_of_vcpus(const std::map<unsigned, CpuSet>& by_vcpu, DomainPin::Of of);

}  // namespace sliceprobe
