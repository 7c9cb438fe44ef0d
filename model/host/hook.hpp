#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sliceprobe {

struct Refusal {
    std::string vm;
    std::string reason;
    std::chrono::sys_seconds time;
};

/// What the hook has decided since the host booted.
struct HookRecord {
    std::uint64_t refused = 0;
    std::uint64_t overbooked = 0;   ///< Starts that it let through although the guests exceed the room.
    std::vector<Refusal> refusals;  ///< The latest, of the VMs that have not started here since.
};

/// Whether libvirt asks `probe admit` before it starts a VM. The package's scripts use the same paths.
struct Hook {
    static constexpr std::string_view link = "/etc/libvirt/hooks/qemu.d/sliceprobe";
    static constexpr std::string_view program = "/usr/sbin/sliceprobe-libvirt-hook";
    /// Names the daemon that was running when the link was made, and its process id, until that reloads.
    static constexpr std::string_view note = "/run/sliceprobe-hook-waits";
    /// Shows the link to a user who may not look into /etc/libvirt.
    static constexpr std::string_view sign_of_link = "/run/sliceprobe-hook-linked";
    static constexpr std::string_view record_file = "/run/sliceprobe-refusals.json";

    enum class State {
        absent,
        unseen,   ///< libvirt is older than 6.5, and does not look into `qemu.d`.
        waiting,  ///< libvirt looks for hooks only when it starts or reloads.
        in_force,
    };
    State state = State::absent;
    std::string daemon;  ///< The one that it waits for.
    bool settings_have_a_fault = false;
    bool tests_the_sum = false;  ///< Its settings have `overcommit = no`.
    HookRecord record;

    /// For `CGROUP_HOOK`.
    std::string_view word() const {
        if (state != State::in_force) return state == State::absent ? "absent" : "idle";
        return tests_the_sum ? "strict" : "on";
    }
};

}  // namespace sliceprobe
