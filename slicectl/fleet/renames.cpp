#include "slicectl/fleet/renames.hpp"

#include <fmt/format.h>

#include "slicectl/fleet/front_end_files.hpp"

namespace sliceprobe {
namespace {

// A settings file that cannot be read is a finding of its own.
std::vector<std::string> lost_sections(const Remotes& remotes, const std::string& before,
                                       const std::string& now) {
    std::vector<std::string> lost;
    try {
        const SettingsFile file = read_fleet_settings(remotes);
        const auto kept = file.sections_for(now);
        for (const auto position : file.sections_for(before)) {
            if (std::ranges::count(kept, position) == 0)
                lost.push_back(fmt::format("[host {}]", file.sections()[position].patterns.front()));
        }
    } catch (const Error&) {
        lost.emplace_back("any section of the settings");
    }
    return lost;
}

}  // namespace

Rename rename_of(const OnedHost& host, const std::string& before, const Remotes& remotes,
                 const Canary& canary) {
    Rename rename{.file = remotes.confirmation(host.id),
                  .left_canary = host.is_ours() && !canary.includes(host.name)};
    if (before.empty() || before == host.name) return rename;
    rename.before = before;
    rename.lost_sections = lost_sections(remotes, before, host.name);
    return rename;
}

}  // namespace sliceprobe
