#pragma once

#include "model/host/host.hpp"

namespace sliceprobe {

// The one rule for what another slice takes from the VMs. The offer, `check` and `plan` all go by it: a slice
// takes its limit, and one without a limit takes a quarter more than it holds.

/// The ordinary memory that the group's limit lets it take. None where it has no limit, or only a backstop.
std::optional<Bytes> limit_taken_by(const Group& group, const Host& host);

/// What a group without a limit takes, apart from its `limited_slices`.
Bytes use_taken_by(const Group& group);

/// All that the group takes on the whole host.
Bytes taken_by(const Group& group, const Host& host);

/// A quarter more than `held`, rounded up so coarsely that it stands still while use varies.
Bytes with_margin(Bytes held);

}  // namespace sliceprobe
