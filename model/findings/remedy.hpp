#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/host/slice.hpp"

namespace sliceprobe {

/// One setting of one cgroup, and the value that it should have.
struct Adjustment {
    Knob knob;
    std::string value;

    /// Empty where there is no command that is safe to show and paste.
    std::string command() const;
    bool operator==(const Adjustment&) const = default;
};

/// What clears a finding: settings to adjust, or else a command that is not about a setting.
struct Remedy {
    std::vector<Adjustment> adjustments;
    std::string other_command;

    Remedy() = default;
    Remedy(const char* command) : other_command(command) {}
    Remedy(std::string command) : other_command(std::move(command)) {}
    explicit Remedy(std::vector<Adjustment> all) : adjustments(std::move(all)) {}

    bool empty() const { return adjustments.empty() && other_command.empty(); }
    /// One line for a shell, which stops at the first step that fails.
    std::string command() const;
    bool operator==(const Remedy&) const = default;
};

}  // namespace sliceprobe
