#pragma once

#include <chrono>

#include "base/command_line.hpp"
#include "base/file.hpp"
#include "model/oned/remotes.hpp"
#include "parsers/opennebula/onehost.hpp"

namespace sliceprobe {

constexpr OptionSpec remotes_option{"remotes", "DIR", "the remotes tree (default /var/lib/one/remotes)"};
constexpr OptionSpec timeout_option{"timeout", "SECONDS",
                                    "for each call of OpenNebula's commands (default 60)"};

/// From `--remotes`, or else where OpenNebula has it. A tree that was named must always exist.
Remotes remotes_of(const CommandLine& line, bool must_exist = false);

/// OpenNebula, through its commands on the PATH, and so with their endpoint and their caller's credentials.
struct Onehost {
    std::chrono::milliseconds timeout;

    explicit Onehost(const CommandLine& line);

    HostList list() const;
    std::vector<OnedVm> vms() const;
    std::vector<OnedCluster> clusters() const;
    /// None where `onezone` is not on the PATH.
    std::vector<OnedZone> zones() const;

    /// Keeps this user's other runs from updating the same oned meanwhile. Waits for at most `timeout`.
    Descriptor lock() const;
    /// The same for the timer's chores, which never wait for each other. None if another run has it.
    static std::optional<Descriptor> lock_for_chores();
};

}  // namespace sliceprobe
