#include "probe/commands.hpp"

#include <array>

namespace sliceprobe {

std::span<const Command> probe_commands() {
    static constexpr std::array commands{
        Command{"report", "print the report (the default)", "json xml prometheus", report},
        Command{"explain", "show the host and the arithmetic of each total", "", explain},
        Command{"check", "find partitioning mistakes", "json prometheus nagios", check},
        Command{"vms", "show the VMs as the kernel sees them", "json prometheus", vms},
        Command{"admit", "say whether the domain on standard input fits", "", admit, false},
        Command{"record", "print a recording of the host, for --root", "json", record, false},
    };
    return commands;
}

}  // namespace sliceprobe
