#pragma once

#include "model/partition/plan.hpp"
#include "slicectl/change/execute.hpp"

namespace sliceprobe {

/// The slicectl that the boot units run.
struct BootProgram {
    std::string path = "/usr/bin/slicectl";
    std::optional<Content> copy = {};  ///< What to put at that path, where it is not installed there.

    /// This very program.
    static BootProgram running();
};

struct DivisionOptions {
    Policy policy = {};
    bool overcommit = false;
    bool booting = false;
    BootProgram program = {};
};

/// All that a run would do. `plan` and a dry run print it, and `apply` carries it out.
struct Intent {
    std::optional<Plan> plan;  ///< None for an undo.
    Work work;
    std::vector<std::string> refusals;  ///< Where there is one, nothing may be done.
    std::vector<CpuDemand> demands;     ///< Of the host's services, whose pins the run keeps.
};

/// The facts of `machine.slice`, on any cgroup version or none.
Facts read_partition_facts(const FileSource& source, const Policy& policy);

/// One reading of a host, and what can be made of it. Nothing here changes the host.
class Division {
public:
    Division(const Machine& machine, DivisionOptions options);

    const Facts& facts() const { return facts_; }
    const Hardware& hardware() const { return hardware_; }

    /// Throws where the layout does not fit.
    Intent to_apply(const Layout& layout) const;
    Intent to_undo() const;
    /// The text of a layout for a host that has none: one that `apply` would take, if there is any.
    std::string proposal() const;

private:
    Plan plan_for(const Layout& layout) const;
    State present_state(const State& ours) const;
    Work work_for(const State& ours, bool has_drifted) const;

    const Machine& machine_;
    DivisionOptions options_;
    Facts facts_;
    Hardware hardware_;
    Journal stored_;
    std::string journal_trouble_;  ///< Why the stored one could not be read. That must not stop a boot.
    Journal journal_;              ///< The stored one, with the files of a layout that it does not list.
    State recorded_;               ///< The files that a recording lacks. Empty for any other root.
};

/// Carries out an intent that has no refusal. A plan is then read back from the kernel.
WorkOutcome enact(const Intent& intent, Machine& machine);

/// Puts the files of a plan below a root, and takes away those of any earlier plan.
void write_units(const Plan& plan, const Layout& layout, Machine& image);

/// Where a plan wants the interrupts, the workqueues and the kernel's threads, with irqbalance's file.
/// Empty for a plan that leaves them. `facts` are the host's as it is now.
State steering_for(Plan& plan, const Facts& facts, const Machine& machine, const Journal& journal);

}  // namespace sliceprobe
