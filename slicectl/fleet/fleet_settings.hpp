#pragma once

#include "model/fleet/fleet.hpp"
#include "parsers/settings/settings_file.hpp"

namespace sliceprobe {

/// The hosts on which the probe is turned on.
struct Canary {
    std::optional<std::vector<std::string>> patterns;  ///< In lower case. None means every host.

    static Canary read(const std::string& path);
    /// The content of its file, which only a canary with patterns has.
    std::optional<std::string> text() const;
    bool includes(const std::string& host) const;
};

/// The settings and the canary in a remotes tree. A command loads them once.
struct FleetSettings {
    /// No fault in the settings is an error here, since none may stop the guard or a release.
    explicit FleetSettings(const Remotes& remotes);

    SettingsFile file{File{}};  ///< Without the lines that have a fault.
    std::string fault;          ///< The first of those, or why the file cannot be read.
    bool is_readable = true;
    Canary canary;

    /// Settings and the canary go by a host's name, and oned forgets a name as soon as it changes. So `sync`
    /// keeps the name in the host's record, and takes a new one only once nothing is lost by it.
    Rename rename_of(const OnedHost& host, const std::string& kept_name) const;
};

}  // namespace sliceprobe
