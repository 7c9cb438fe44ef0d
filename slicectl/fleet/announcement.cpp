#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "base/text.hpp"
#include "slicectl/fleet/duties.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/fleet/times.hpp"

namespace sliceprobe {
namespace {

// The update that sets this front-end's attribute of its zone. None for a front-end that is alone.
std::optional<TemplateUpdate> zone_update(const Remotes& remotes, std::string_view value,
                                          const char* purpose) {
    const std::string federation = oned_setting(remotes, "FEDERATION");
    std::map<std::string_view, std::string_view> values;
    for (std::string_view rest = federation; !rest.empty();) {
        auto item = take_until(rest, ',');
        const auto name = take_until(item, '=');
        values[name] = item;
    }
    if (values["SERVER_ID"].empty() || values["SERVER_ID"].starts_with('-')) return std::nullopt;
    const Place place{"oned.conf", 0, "FEDERATION"};
    const auto zone = parse_unsigned(values["ZONE_ID"], place);
    const auto attribute = OnedServer::attribute(parse_unsigned(values["SERVER_ID"], place));
    return TemplateUpdate{"zone", zone, fmt::format("{} = {}\n", attribute, value),
                          fmt::format("zone {}", zone), purpose};
}

// Comments, blank lines and line ends make no difference.
std::string digest_of_settings(const FleetSettings& settings) {
    auto patterns = settings.canary.patterns.value_or(std::vector<std::string>{"*"});
    std::ranges::sort(patterns);
    std::string text = fmt::format("{}\n", fmt::join(patterns, ","));
    for (const auto& section : settings.file.sections()) {
        text += fmt::format("[{}] {:d}\n", fmt::join(section.patterns, ","), !settings.fault.empty());
        for (const auto& [key, line] : section.assignments) text += fmt::format("{}={}\n", key, line.value);
    }
    return digest_of(text);
}

}  // namespace

// A note in the tree has the last announcement, and its date says when that was.
void announce_settings(const Remotes& remotes, const FleetSettings& settings, Outlet& outlet) {
    const auto update = zone_update(remotes, '"' + digest_of_settings(settings) + '"',
                                    "hold the digest of this front-end's settings");
    if (!update) return;
    if (!settings.is_readable) throw Error(settings.fault);
    const std::string note = digest_of(update->attributes);
    if (line_in(remotes.announced()) == note) {
        const auto age =
            std::chrono::file_clock::now() - std::filesystem::last_write_time(remotes.announced());
        if (std::chrono::abs(age) < times::between_announcements) return;
    }
    const auto answers = outlet.execute(std::array{*update});
    if (!answers.empty() && answers.front().failure.empty())
        outlet.execute({remotes.announced(), note, "remember that digest"});
}

// An empty vector removes an attribute.
void withdraw_announcement(const Remotes& remotes, Outlet& outlet) {
    if (const auto update = zone_update(remotes, "[]", "lose the digest of this front-end's settings"))
        outlet.execute(std::array{*update});
}

}  // namespace sliceprobe
