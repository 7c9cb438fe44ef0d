#pragma once

#include "model/partition/plan.hpp"

namespace sliceprobe {

// Both need root and systemd on cgroup v2, say what they do, and throw before any change where it would harm.

/// Puts a plan in force. If the kernel then disagrees, it restores what was there and throws.
void apply_plan(const Plan& plan, const Layout& layout, const Facts& facts);

void undo_layout(const Facts& facts);

/// Waits for any other run, and keeps the next one waiting for as long as this process lives.
void lock_layout();

}  // namespace sliceprobe
