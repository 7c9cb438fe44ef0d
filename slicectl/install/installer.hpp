#pragma once

#include "slicectl/fleet/hand_kept.hpp"
#include "slicectl/fleet/onehost.hpp"
#include "slicectl/fleet/spare.hpp"
#include "slicectl/install/steps.hpp"
#include "slicectl/install/tree.hpp"

namespace sliceprobe {

/// What an installation is to change. What is not given stays as it is.
struct Choices {
    std::optional<Canary> canary;
    std::optional<File> settings;
};

/// Puts the probe into a remotes tree, or takes it out, and keeps oned and the hosts in step with that.
/// A second run finishes what a failed or killed one began.
class Installer {
public:
    /// Without `oned` it only changes files.
    Installer(const Payload& payload, const Remotes& remotes, std::optional<Onehost> oned, bool dry_run);

    void install(const Choices& choices);
    /// Mends an installation after an upgrade of OpenNebula, and makes none where there was none.
    void refresh();
    void uninstall();

private:
    HostList hosts_before_install() const;
    File settings_to_install(const Choices& choices, bool was_installed) const;
    void install(const Choices& choices, HostList listed, bool was_installed);
    void put(const Installation& installation);
    void with_outlet(const std::function<void(Outlet&)>& work) const;
    void update_hosts_outside(const Canary& kept, const std::function<HostUpdate(const OnedHost&)>& update_of,
                              const char* failure) const;
    void release(const Canary& kept) const;
    void copy_to_hosts(const std::string& ids) const;
    void erase_attributes(const Canary& kept) const;
    void say_what_was_installed(const Canary& canary) const;

    const Payload& payload_;
    Remotes remotes_;
    std::optional<Onehost> oned_;
    Spare spare_;
    ListsOfBefore before_;
    Steps steps_;
    Machine tree_;
    Descriptor lock_;
};

}  // namespace sliceprobe
