#pragma once

#include <array>
#include <span>
#include <string>

#include "base/command_line.hpp"
#include "model/facts/facts.hpp"
#include "model/findings/finding.hpp"
#include "model/settings.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// All that a command prints. Nothing is written until it is whole.
struct Outcome {
    std::string text;
    int exit_status = 0;
};

struct Command {
    const char* name;
    const char* summary;
    const char* formats;                  ///< Beside `text`, with spaces between them.
    std::span<const OptionSpec> options;  ///< Its own.
    Outcome (*run)(const Settings& settings, const RunOptions& options, const FileSource& source);
};

extern const Command report_command;
extern const Command explain_command;
extern const Command check_command;
extern const Command vms_command;
extern const Command admit_command;
extern const Command record_command;

/// The first runs when no command is named.
inline constexpr std::array probe_commands{&report_command, &explain_command, &check_command,
                                           &vms_command,    &admit_command,   &record_command};

/// What a report is made of.
struct Survey {
    Host host;
    Capacity capacity;
    Findings findings;
};

Survey survey_of(Host host, const Settings& settings);

/// All that the rules of `check` read on the host.
Facts read_facts(const Settings& settings, const FileSource& source);

}  // namespace sliceprobe
