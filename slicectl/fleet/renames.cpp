#include "slicectl/fleet/renames.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/quoting.hpp"
#include "parsers/settings/settings_file.hpp"

namespace sliceprobe {
namespace {

// A settings file that cannot be read is a finding of its own.
std::vector<std::string> lost_sections(const Remotes& remotes, const std::string& before,
                                       const std::string& now) {
    std::vector<std::string> lost;
    try {
        const SettingsFile file(read_if_present(remotes.settings(), settings_size_limit).value_or(File{}));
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

std::optional<Finding> rename_finding(const Remotes& remotes, const Canary& canary, const OnedHost& host) {
    const std::string path = remotes.known_name(host.id);
    const std::string before(trim(read_if_present(path, mebibyte).value_or(File{}).text));
    const bool renamed = !before.empty() && before != host.name;
    auto lost = renamed ? lost_sections(remotes, before, host.name) : std::vector<std::string>{};
    const bool left_canary = host.is_ours() && !canary.includes(host.name);
    if (left_canary) lost.emplace_back("its place in the canary");
    if (lost.empty()) return std::nullopt;

    Finding finding{
        .name = "host-renamed",
        .evidence =
            fmt::format("{}, and has lost {}", renamed ? "it was called " + before : "it has our report",
                        fmt::join(lost, " and ")),
        .consequence =
            "Settings and the canary go by name. Once its agent restarts, the host runs without them."};
    if (left_canary)
        finding.choices.push_back(
            fmt::format("Run the installer's --only again, with {} among the names.", host.name));
    if (lost.size() > (left_canary ? 1U : 0U)) {
        finding.choices.push_back(fmt::format("Change the section to match {}.", host.name));
        finding.choices.push_back(
            fmt::format("If the host is to do without it, delete {}.", shell_word(path)));
    }
    return finding;
}

}  // namespace sliceprobe
