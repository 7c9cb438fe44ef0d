#pragma once

#include "slicectl/change/execute.hpp"

namespace sliceprobe {

/// Carries out the installer's work, or in a dry run says it.
class Steps {
public:
    explicit Steps(bool dry_run) : dry_run_(dry_run) {}

    bool is_dry_run() const { return dry_run_; }
    /// Throws the first failure. The next run goes on from there.
    void take(const Work& work, Machine& machine);
    /// For files of this machine that no journal lists.
    void take(const Changes& changes);

private:
    void say(const Changes& changes, const Machine& machine);

    bool dry_run_;
    std::set<std::string> said_;  ///< A dry run finds the changes of an earlier stage still to be made.
};

}  // namespace sliceprobe
