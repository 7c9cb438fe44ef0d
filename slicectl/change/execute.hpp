#pragma once

#include "slicectl/change/change.hpp"
#include "slicectl/change/journal.hpp"

namespace sliceprobe {

enum class OnFailure {
    restore,  ///< Take back what was done.
    go_on,    ///< Do what can still be done.
    stop,     ///< Each step leaves the machine safe, but only in this order.
};

/// All that one run is to do.
struct Work {
    JournalPlace place;
    Journal before;  ///< As it was read.
    Journal during;  ///< With all that the changes touch.
    Journal after;   ///< Without what they have put back for good.
    Changes changes;
    OnFailure on_failure = OnFailure::stop;
};

/// The work that gives a machine `ours`, and puts back whatever else the journal lists. `now` must hold the
/// present value of all that either lists.
Work work_towards(const State& ours, const State& now, const Journal& journal, const JournalPlace& place,
                  const CpuSet& cpus = {}, const NodeSet& nodes = {});

/// What a run did, what it did not, and what state the machine is in.
struct WorkOutcome {
    enum class Ending {
        done,
        short_of_it,  ///< All is done, but for the `shortfalls`.
        as_it_was,
        unfinished,  ///< The next run finishes it.
    };

    Ending ending = Ending::done;
    Changes done;                     ///< And not taken back.
    std::vector<std::string> errors;  ///< The first is the cause.
    std::vector<std::string> shortfalls;
    std::vector<std::string> immovable;  ///< The interrupts that the kernel places itself.

    int exit_status() const;
};

/// The only way to change a machine. `check` throws if the changes have not had their effect, which counts
/// as the failure of a change.
WorkOutcome execute(const Work& work, Machine& machine, const std::function<void()>& check = {});

}  // namespace sliceprobe
