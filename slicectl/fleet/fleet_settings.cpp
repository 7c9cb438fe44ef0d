#include "slicectl/fleet/fleet_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sliceprobe {

Canary Canary::read(const std::string& path) {
    const auto file = read_if_present(path, mebibyte);
    return file ? Canary{typed_words(file->text)} : Canary{};
}

std::optional<std::string> Canary::text() const {
    return patterns ? std::optional(fmt::format("{}\n", fmt::join(*patterns, "\n"))) : std::nullopt;
}

bool Canary::includes(const std::string& host) const {
    const auto matches = [&](const std::string& pattern) { return host_matches(pattern, host); };
    return !patterns || std::ranges::any_of(*patterns, matches);
}

// An administrator's own machine has no tree, and another user may not be able to look into it.
FleetSettings::FleetSettings(const Remotes& remotes) {
    if (!is_folder(remotes.path + "/im")) return;
    if (is_folder(remotes.ours())) canary = Canary::read(remotes.canary());
    try {
        file = SettingsFile(read_if_present(remotes.settings(), settings_size_limit).value_or(File{}));
        fault = file.drop_faults();
    } catch (const Error& error) {
        fault = error.what();
        is_readable = false;
    }
}

Rename FleetSettings::rename_of(const OnedHost& host, const std::string& kept_name) const {
    Rename rename{.left_canary = host.is_ours() && !canary.includes(host.name)};
    if (kept_name.empty() || kept_name == host.name) return rename;
    rename.before = kept_name;
    if (!is_readable) rename.lost_sections.emplace_back("any section of the settings");
    const auto kept = file.sections_for(host.name);
    for (const auto position : file.sections_for(kept_name)) {
        if (std::ranges::count(kept, position) == 0)
            rename.lost_sections.push_back(
                fmt::format("[host {}]", file.sections()[position].patterns.front()));
    }
    return rename;
}

}  // namespace sliceprobe
