#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace sliceprobe {

/// The words as `exec` and `posix_spawn` take them. They must outlive the result.
std::vector<char*> as_argv(const std::vector<std::string>& words);

/// Runs a program from the PATH, with no shell, and returns its standard output. Throws, with what the
/// program said, if it fails, prints more than `limit` or is still running after `timeout`.
File run_program(const std::vector<std::string>& words, std::chrono::milliseconds timeout, std::size_t limit);

}  // namespace sliceprobe
