#pragma once

#include <string>
#include <vector>

#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// The arguments with which the shims start `probe shim`. They are no part of the probe's interface.
struct ShimCall {
    enum class Role { system, monitor, watch };

    Role role = Role::system;
    Remotes remotes;
    std::string driver;         ///< `kvm`, `qemu` or `lxc`.
    unsigned patience = 0;      ///< Seconds after which the shell kills this process.
    bool stock_active = false;  ///< A stock probe had its execute bits back.
    std::string hypervisor;     ///< This and the next two are the runner's arguments.
    std::uint64_t host_id = 0;
    std::string host_name;

    /// A file of this host's, in its copy of the tree. `onehost sync` deletes it.
    std::string run_file(const char* suffix) const {
        return remotes.ours() + "/run-" + std::to_string(host_id) + '.' + suffix;
    }
};

/// Does the work of a shim, and returns the exit status. `arguments` start with `shim`.
int run_shim(const std::vector<std::string>& arguments);

/// What the stock probes printed, less the attributes that the probe prints itself.
std::string without_replaced_lines(std::string_view stock);

/// The system section as oned gets it. It also saves the host's token, and notes for the watcher what has
/// been reported. If it throws, the shell closes the host.
std::string report_system(const ShimCall& call);
std::string report_monitor(const ShimCall& call);

/// Sends oned the system section if it has changed, or if oned may lack it. The agent starts this every few
/// seconds, in the background, with the runner's XML on standard input.
void watch(const ShimCall& call);

}  // namespace sliceprobe
