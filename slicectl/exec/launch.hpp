#pragma once

#include <functional>
#include <string>
#include <vector>

namespace sliceprobe {

/// Has a helper process do `work` while this one sleeps, and throws what that throws.
///
/// Joining a cpuset resets the affinity on Linux 6.1, so a process that moved itself would run on any of
/// the slice's CPUs until it had set its mask again. One that is asleep runs on none.
void while_asleep(const std::function<void()>& work);

/// Becomes the command, looked up on the PATH. Unlike `execvp` it never falls back on a shell.
/// Returns only on failure: 127 if there is no such command, and 126 if it cannot be executed.
int become(const std::vector<std::string>& command);

}  // namespace sliceprobe
