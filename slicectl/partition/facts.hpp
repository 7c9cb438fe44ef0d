#pragma once

#include "base/command_line.hpp"
#include "model/partition/plan.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

constexpr OptionSpec layout_option{"layout", "FILE", "the layout (default /etc/sliceprobe/layout.conf)"};
constexpr OptionSpec text_or_json_option{"format", "text|json", "text is the default"};

bool asks_for_json(const CommandLine& line);

/// The facts of `machine.slice`, on any cgroup version or none.
Facts read_partition_facts(const FileSource& source, const Policy& policy);

/// That of `--layout`, or else the host's own, or else the one that was last applied there.
std::optional<Layout> find_layout(const CommandLine& line, const FileSource& source);

}  // namespace sliceprobe
