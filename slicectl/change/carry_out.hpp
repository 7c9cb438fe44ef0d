#pragma once

#include "slicectl/change/change.hpp"
#include "slicectl/change/machine.hpp"

namespace sliceprobe {

/// The machine cannot give all that a change asks for, though nothing is broken: memory is too fragmented
/// for a pool, say. The other changes are worth keeping.
class Shortfall : public Error {
public:
    using Error::Error;
};

/// The kernel places this interrupt itself, and lets nobody move it.
class Immovable : public Error {
public:
    using Error::Error;
};

/// Makes one change, or throws. Making it again does no harm.
void carry_out(const Change& change, Machine& machine);

}  // namespace sliceprobe
