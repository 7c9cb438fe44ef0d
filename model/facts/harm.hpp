#pragma once

#include "model/facts/facts.hpp"

namespace sliceprobe {

/// One way in which a change would hurt.
struct Harm {
    enum class Kind {
        takes,     ///< It takes what is in use.
        promised,  ///< It takes memory that running guests have not touched yet.
        crowds,    ///< It takes nothing, but leaves the VMs or the kernel without room of their own.
    };

    Kind kind = Kind::takes;
    std::string what;  ///< It names the VM, the slice or the pool.
};

/// All that going from one host to the other would do. What is amiss already does not count, unless the
/// change makes it worse. Remedies, `plan`, `apply` and its undo are all judged by this.
std::vector<Harm> harm(const Facts& before, const Facts& after);

}  // namespace sliceprobe
