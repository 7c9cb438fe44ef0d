#pragma once

#include "slicectl/fleet/canary.hpp"
#include "slicectl/fleet/onehost.hpp"
#include "slicectl/install/payload.hpp"
#include "slicectl/install/tree.hpp"

namespace sliceprobe {

/// Puts the probe into a remotes tree, or takes it out. The steps are in an order that leaves the tree
/// safe to copy to the hosts after each, and a second run finishes what a killed one began.
class Installer {
public:
    /// Without `oned` it only changes files.
    Installer(const Payload& payload, const Remotes& remotes, std::optional<Onehost> oned, bool dry_run);

    /// Without `canary`, the hosts that have the probe stay the same.
    void install(const std::optional<Canary>& canary);
    void uninstall();

private:
    std::vector<std::string> probe_folders() const;
    void put_settings(const std::string& text);
    void put_shims();
    void switch_canary(const Canary& canary, const HostList& pool);
    void release(const HostList& pool, const Canary& kept) const;
    void copy_to_hosts(const std::string& ids) const;

    const Payload& payload_;
    Remotes remotes_;
    std::optional<Onehost> oned_;
    bool dry_run_;
    TreeEditor tree_;
};

}  // namespace sliceprobe
