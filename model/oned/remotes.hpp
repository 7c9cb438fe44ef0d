#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace sliceprobe {

/// Where our files are in OpenNebula's remotes tree, on the front-end and in each host's copy.
struct Remotes {
    static constexpr std::array drivers{"kvm", "qemu", "lxc"};
    /// The stock probes whose lines we replace. They lose their execute bits, and the shims run them.
    static constexpr std::array replaced_probes{"host/system/linux_host.rb", "host/system/numa_host.rb",
                                                "host/monitor/linux_usage.rb"};

    static constexpr const char* on_hosts = "/var/tmp/one";  ///< Unless oned.conf says otherwise.

    std::string path;

    std::string ours() const { return path + "/im/sliceprobe"; }
    std::string settings() const { return path + "/etc/im/kvm-probes.d/sliceprobe.conf"; }
    std::string canary() const { return ours() + "/hosts"; }
    std::string announced() const { return ours() + "/announced"; }
    std::string blocked() const { return ours() + "/blocked"; }
    std::string confirmations() const { return ours() + "/confirmed"; }
    std::string confirmation(std::uint64_t host) const {
        return confirmations() + '/' + std::to_string(host) + ".json";
    }
};

}  // namespace sliceprobe
