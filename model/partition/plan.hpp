#pragma once

#include "model/findings/facts.hpp"
#include "model/host/hardware.hpp"
#include "model/partition/layout.hpp"

namespace sliceprobe {

/// One line of the arithmetic that leads to the VMs' limit.
struct MemoryTerm {
    char sign;
    std::string what;
    Bytes size;
};

struct Plan {
    Applied target;
    std::vector<NodePages> pools;  ///< What each pool of the host is to hold.
    std::vector<MemoryTerm> terms;
    std::map<std::string, std::string>
        near;  ///< By a PCI device's folder: the slice that takes its interrupts.
    std::vector<std::string> changes;
    std::vector<std::string> warnings;
    std::vector<std::string> settings;  ///< What the probe's settings need, for the report to be as shown.
    Facts after;                        ///< The host as it would be.

    const Share& system() const { return *target.find("system.slice"); }
    const Share& vms() const { return *target.find(default_vm_slice); }
};

/// `facts` are those of `machine.slice`. While `booting`, a device that is not there yet is taken to be
/// where it was. Throws where the layout does not fit.
Plan make_plan(const Layout& layout, const Facts& facts, const Hardware& hardware, bool booting = false);

/// The text of a layout for a host that has none.
std::string proposed_layout(const Topology& topology);

// The steps of `make_plan` that have files of their own. `needs` are in the order of `plan.target.slices`.
void plan_memory(const Layout& layout, const std::vector<SliceNeeds>& needs, const Facts& facts, Plan& plan);
void preview(const Facts& facts, Plan& plan);

}  // namespace sliceprobe
