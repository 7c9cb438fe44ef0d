#pragma once

#include "model/facts/facts.hpp"
#include "model/host/hardware.hpp"
#include "model/partition/layout.hpp"

namespace sliceprobe {

/// One line of the arithmetic that leads to the VMs' limit.
struct MemoryTerm {
    char sign;
    std::string what;
    Bytes size;
};

/// What a plan depends on, beyond the layout and the host.
struct Circumstances {
    bool booting = false;     ///< A device that is not there yet is where it was.
    bool unfinished = false;  ///< A run was cut short, so the record may be that of another layout.
    bool overcommit = false;  ///< Running guests may be left less memory than they could touch.
    /// The slices of an earlier layout, with the settings that they have without it.
    std::vector<Portion> released = {};
    /// What pools held before a layout changed them, since the boot.
    std::vector<NodePages> earlier_pools = {};

    /// At boot, what the layout leaves open stays as it was recorded.
    bool follows_record() const { return booting && !unfinished; }
};

struct Plan {
    Applied target;
    std::vector<NodePages> pools;  ///< What each pool of the host is to hold.
    std::vector<Group> outsiders;  ///< The slices that the host has, and the layout does not name.
    std::vector<MemoryTerm> terms;
    /// By a PCI device's folder: the slice that takes its interrupts.
    std::map<std::string, std::string> near;
    std::vector<std::string> warnings;
    std::vector<std::string> refusals;  ///< Why it cannot be applied now.
    Facts after;                        ///< The host as it would be.

    const Portion& system() const { return *target.find("system.slice"); }
    const Portion& vms() const { return *target.find(default_vm_slice); }
};

/// `facts` are those of `machine.slice`. Throws where the layout does not fit.
Plan make_plan(const Layout& layout, const Facts& facts, const Hardware& hardware,
               const Circumstances& circumstances = {});

/// The texts of layouts for a host that has none, the roomiest first. Each lists the slices that the host
/// has, and gives no slice less than it holds.
std::vector<std::string> proposed_layouts(const Facts& facts);

/// The host as it would be if these slices had these settings, and these pools these sizes. A slice with no
/// CPUs sets no cpuset. `applied` is the record that the host then has.
Facts host_under(const Facts& facts, const std::vector<Portion>& slices, const std::vector<NodePages>& pools,
                 const std::optional<Applied>& applied);

/// The harm for which `apply` and its undo refuse to go from one host to the other.
std::vector<std::string> refusals_of(const Facts& before, const Facts& after, bool overcommit);

/// The number of cores that `system.slice` gets where the layout gives none.
std::size_t usual_system_cores(const Topology& topology);

/// The slices directly below the root, other than those `named` and the four that each plan has. The
/// `own_cpus` of each are those that it keeps from the VMs.
std::vector<Group> outsiders_of(const Facts& facts, const std::vector<std::string>& named);

/// A slice as it would be without a limit of its own. One that is not there holds nothing.
Group without_limit(const Facts& facts, const std::string& slice);

/// What a slice needs on a host of this size, where nothing else is known.
Bytes usual_memory(const std::string& slice, Bytes host_memory);

// The steps of `make_plan` that have files of their own. `needs` are in the order of `plan.target.slices`.
void refuse_typos(const Layout& layout, const Facts& facts, Plan& plan);
void plan_memory(const Layout& layout, const std::vector<SliceNeeds>& needs, const Facts& facts,
                 const Circumstances& circumstances, Plan& plan);
void preview(const Facts& facts, const std::vector<Portion>& leaving, bool overcommit, Plan& plan);

}  // namespace sliceprobe
