#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace sliceprobe {

/// Runs `work` in a child process, which exits with its result. If it throws, the child says why on behalf of
/// `program`, and exits 2.
pid_t start_process(std::string_view program, const std::function<int()>& work);

/// Waits for a child. Returns its exit status, or as a shell does, 128 plus the signal that ended it.
int wait_for_exit(pid_t child);

/// Each file that the PATH offers for a program's name, in order. A name with a slash is a file already.
std::vector<std::string> places_on_path(const std::string& name);

}  // namespace sliceprobe
