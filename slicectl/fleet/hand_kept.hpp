#pragma once

#include "parsers/opennebula/onehost.hpp"
#include "parsers/settings/settings_file.hpp"

namespace sliceprobe {

/// Sections to append to `settings`, so that each hand-kept `ISOLCPUS` lives on as its host's `isolate`
/// once the probe's report has overwritten it. Empty when the settings already cover every list.
std::string sections_for_hand_kept(const HostList& listed, const File& settings);

/// The `ISOLCPUS` that each host had before it got the probe. The installer keeps them beside the tree.
class ListsOfBefore {
public:
    /// `settings` must outlive it.
    ListsOfBefore(const std::string& path, const SettingsFile& settings);

    /// Notes the lists of the hosts that have nothing of ours yet.
    void add(const HostList& listed);
    /// For a host that was never noted, what the settings isolate on it.
    CpuSet of(const OnedHost& host) const;
    /// The content of its file. None while it has no host.
    std::optional<std::string> text() const;

private:
    std::map<std::string, std::string> by_id_;
    const SettingsFile& settings_;
};

}  // namespace sliceprobe
