#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/waiting.hpp"

namespace sliceprobe {

/// A running program in a process group of its own, which does not outlive this object or this process.
class Child {
public:
    static constexpr std::size_t most_at_once = 64;

    Child(const std::vector<std::string>& words, std::string_view input, const Pipe& out, const Pipe& err);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    /// Its wait status, once it has ended.
    std::optional<int> status();

private:
    pid_t pid_ = 0;
    std::optional<int> status_;
};

}  // namespace sliceprobe
