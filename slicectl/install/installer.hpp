#pragma once

#include "slicectl/fleet/onehost.hpp"
#include "slicectl/install/steps.hpp"
#include "slicectl/install/tree.hpp"

namespace sliceprobe {

/// Puts the probe into a remotes tree, or takes it out, and keeps oned and the hosts in step with that.
/// A second run finishes what a failed or killed one began.
class Installer {
public:
    /// Without `oned` it only changes files.
    Installer(const Payload& payload, const Remotes& remotes, std::optional<Onehost> oned, bool dry_run);

    /// Without `canary`, the hosts that have the probe stay the same.
    void install(const std::optional<Canary>& canary);
    void uninstall();

private:
    HostList hosts_before_install() const;
    void put(const Installation& installation);
    void release(const Canary& kept) const;
    void copy_to_hosts(const std::string& ids) const;
    void erase_attributes(const Canary& kept) const;
    void say_what_was_installed(const Canary& canary) const;

    const Payload& payload_;
    Remotes remotes_;
    std::optional<Onehost> oned_;
    Steps steps_;
    Machine tree_;
    Descriptor lock_;
};

}  // namespace sliceprobe
