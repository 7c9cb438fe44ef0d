#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/command_line.hpp"

namespace sliceprobe {

constexpr int exit_trouble = 2;
constexpr int exit_exec_trouble = 125;

struct Subcommand {
    const char* name;
    const char* summary;
    const char* usage;
    const char* examples;
    std::span<const OptionSpec> options;
    /// `command` is what follows `--`.
    int (*run)(const CommandLine& line, const std::vector<std::string>& command);
    bool takes_words = false;  ///< Beside its own name, which is the first.
};

extern const Subcommand plan_command;
extern const Subcommand apply_command;
extern const Subcommand install_command;
extern const Subcommand settings_command;
extern const Subcommand sync_command;
extern const Subcommand status_command;
extern const Subcommand exec_command;
extern const Subcommand pools_command;
extern const Subcommand vcpus_command;

}  // namespace sliceprobe
