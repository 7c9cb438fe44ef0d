#pragma once

#include <chrono>
#include <string>

#include "base/descriptor.hpp"

namespace sliceprobe {

/// Takes the lock of an open file or folder, and keeps it while that stays open. False if another process
/// still has it after `patience`. Some network file systems have no locks, and there it is always true.
bool take_lock(int fd, std::chrono::milliseconds patience = {});

/// Waits until no other run of `command` has locked a file or a folder, and locks it while the result lives.
/// It creates an absent file.
Descriptor lock_for(std::string_view command, const std::string& path, std::chrono::milliseconds patience);

}  // namespace sliceprobe
