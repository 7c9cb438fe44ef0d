#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace sliceprobe {

constexpr std::size_t most_jobs_at_once = 64;

/// How a program's run ended.
struct Ended {
    File output;
    std::optional<Error> failure;  ///< With what the program said.
    bool timed_out = false;
};

struct Job {
    std::vector<std::string> words;
    std::function<void(Ended)> done;
    std::string_view input = {};  ///< Its standard input. It must outlive the job.
};

struct JobLimits {
    std::chrono::milliseconds timeout;  ///< For each job.
    std::size_t output = mebibyte;
    std::size_t at_once = 1;
};

/// Runs programs from the PATH, with no shell, for as long as `next` has one. Each has a process group of
/// its own, which is killed at its timeout, and when this process is stopped by a signal.
void run_jobs(const std::function<std::optional<Job>()>& next, const JobLimits& limits);

/// Runs one program as `run_jobs` does.
Ended run_to_end(const std::vector<std::string>& words, std::chrono::milliseconds timeout, std::size_t limit);

/// The standard output of one program. Throws if it fails, prints more than `limit` or outlasts `timeout`.
File run_program(const std::vector<std::string>& words, std::chrono::milliseconds timeout,
                 std::size_t limit = mebibyte);

/// Where the PATH has this program.
std::optional<std::string> find_program(const std::string& name);

/// Becomes the command, looked up on the PATH. Unlike `execvp` it never falls back on a shell.
/// Returns only on failure: 127 if there is no such command, and 126 if it cannot be executed.
int become(const std::vector<std::string>& command);

}  // namespace sliceprobe
