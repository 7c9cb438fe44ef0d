#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/file.hpp"

namespace sliceprobe {

/// A moment after which nothing more is waited for.
class Deadline {
public:
    explicit Deadline(std::chrono::milliseconds from_now) : end_(Clock::now() + from_now) {}

    bool has_passed() const { return Clock::now() >= end_; }

    // Both return false once the time is up.
    bool wait_for(std::span<pollfd> descriptors) const;
    bool poll_until(const std::function<bool()>& done) const;

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point end_;
};

struct Pipe {
    Pipe();
    Descriptor read;
    Descriptor write;
};

/// Appends one read's worth. False once the other end has gone.
bool read_some(int fd, std::string& text);

/// The value of a `--timeout`.
std::chrono::milliseconds parse_timeout(const std::string& seconds);
double in_seconds(std::chrono::milliseconds time);

inline std::chrono::sys_seconds seconds_now() {
    return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

/// Takes the lock of an open file or folder, and keeps it while that stays open. False if another process
/// still has it after `patience`. Some network file systems have no locks, and there it is always true.
bool take_lock(int fd, std::chrono::milliseconds patience = {});

/// Waits until no other run of `command` has locked a file or a folder, and locks it while the result lives.
/// It creates an absent file.
Descriptor lock_for(std::string_view command, const std::string& path, std::chrono::milliseconds patience);

}  // namespace sliceprobe
