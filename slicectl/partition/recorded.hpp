#pragma once

#include "model/findings/facts.hpp"
#include "slicectl/change/state.hpp"

namespace sliceprobe {

// A recording has the record of the plan that is in force, but not the files that `apply` wrote with it, nor
// its journal. So the record stands in for them.

/// The files that the recorded plan has written. None for a host that is not divided.
State files_of_record(const Facts& facts, const std::string& program);

/// `now`, as read from a recording, with what the record says of the rest. `ours` is the new plan's state.
State with_what_the_record_implies(State now, const State& written, const State& ours, const Facts& facts);

}  // namespace sliceprobe
