#pragma once

#include <string>
#include <string_view>

namespace sliceprobe {

/// Whether libvirt asks `probe admit` before it starts a VM. The package's scripts use the same paths.
struct Hook {
    static constexpr std::string_view link = "/etc/libvirt/hooks/qemu.d/sliceprobe";
    static constexpr std::string_view program = "/usr/sbin/sliceprobe-libvirt-hook";
    /// Names the daemon that was running when the link was made, and its process id.
    static constexpr std::string_view note = "/run/sliceprobe-hook-waits";

    enum class State {
        absent,
        waiting,     ///< libvirt looks for hooks only when it starts or reloads.
        unsettled,   ///< The host's settings cannot be read, so it lets every VM start.
        permissive,  ///< `overcommit` is set.
        in_force,
    };
    State state = State::absent;
    std::string daemon;  ///< The one that it waits for.
};

}  // namespace sliceprobe
