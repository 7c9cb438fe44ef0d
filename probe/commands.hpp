#pragma once

#include <span>
#include <string>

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
    const char* formats;  ///< Beside `one`, with spaces between them.
    Outcome (*run)(const Settings& settings, const FileSource& source);
    bool recorded = true;  ///< `probe record` runs it, to keep what it reads.
};

/// The first is the report, which runs when no command is named.
std::span<const Command> probe_commands();

Outcome report(const Settings& settings, const FileSource& source);
Outcome explain(const Settings& settings, const FileSource& source);
Outcome check(const Settings& settings, const FileSource& source);
Outcome vms(const Settings& settings, const FileSource& source);
Outcome admit(const Settings& settings, const FileSource& source);
Outcome record(const Settings& settings, const FileSource& source);

}  // namespace sliceprobe
