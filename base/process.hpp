#pragma once

#include <sys/types.h>

#include <functional>
#include <string_view>

namespace sliceprobe {

/// Runs `work` in a child process, which exits with its result. If it throws, the child prints the error
/// under the name `program`, and exits 2.
pid_t start_process(std::string_view program, const std::function<int()>& work);

/// Waits for a child. Returns its exit status, or as a shell does, 128 plus the signal that ended it.
int wait_for_exit(pid_t child);

}  // namespace sliceprobe
