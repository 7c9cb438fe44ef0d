#include "slicectl/fleet/announcement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "model/oned/zone.hpp"
#include "parsers/settings/settings_file.hpp"
#include "slicectl/fleet/canary.hpp"
#include "slicectl/fleet/front_end_files.hpp"

namespace sliceprobe {
namespace {

constexpr std::chrono::minutes announcement_period(10);

struct PlaceInZone {
    std::uint64_t zone = 0;
    std::uint64_t server = 0;
};

std::optional<PlaceInZone> place_in_zone(const Remotes& remotes) {
    const std::string federation = oned_setting(remotes, "FEDERATION");
    std::map<std::string_view, std::string_view> values;
    for (std::string_view rest = federation; !rest.empty();) {
        auto value = take_until(rest, ',');
        const auto name = take_until(value, '=');
        values[name] = value;
    }
    if (values["SERVER_ID"].empty() || values["SERVER_ID"].starts_with('-')) return std::nullopt;
    const Place place{"oned.conf", 0, "FEDERATION"};
    return PlaceInZone{parse_unsigned(values["ZONE_ID"], place), parse_unsigned(values["SERVER_ID"], place)};
}

// Comments, blank lines and line ends make no difference.
std::string digest_of_settings(const Remotes& remotes) {
    const SettingsFile file = read_fleet_settings(remotes);
    auto patterns = Canary::read(remotes).patterns.value_or(std::vector<std::string>{"*"});
    std::ranges::sort(patterns);
    std::string text = fmt::format("{}\n", fmt::join(patterns, ","));
    for (const auto& section : file.sections()) {
        text += fmt::format("[{}] {}\n", fmt::join(section.patterns, ","), section.faults.size());
        for (const auto& [key, line] : section.assignments) text += fmt::format("{}={}\n", key, line.value);
    }
    return digest_of(text);
}

bool put_in_zone(const PlaceInZone& place, std::string_view value, const char* purpose, Outlet& outlet) {
    const std::array updates{TemplateUpdate{
        "zone", place.zone, fmt::format("{} = {}\n", OnedServer::attribute(place.server), value),
        fmt::format("zone {}", place.zone), purpose}};
    const auto answers = outlet.execute(updates);
    return !answers.empty() && answers.front().failure.empty();
}

}  // namespace

void announce_settings(const Remotes& remotes, Outlet& outlet) {
    const auto place = place_in_zone(remotes);
    if (!place) return;
    const std::string digest = digest_of_settings(remotes);
    const std::string said = fmt::format("{} {} at ", place->server, digest);
    const auto now = seconds_now().time_since_epoch();
    const std::string note = line_in(remotes.announced());
    if (note.starts_with(said) &&
        std::chrono::abs(now - std::chrono::seconds(std::strtoll(&note[said.size()], nullptr, 10))) <
            announcement_period)
        return;
    if (put_in_zone(*place, '"' + digest + '"', "hold the digest of this front-end's settings", outlet))
        outlet.execute({remotes.announced(), said + std::to_string(now.count()), "remember that digest"});
}

// An empty vector removes an attribute.
void withdraw_announcement(const Remotes& remotes, Outlet& outlet) {
    if (const auto place = place_in_zone(remotes))
        put_in_zone(*place, "[]", "lose the digest of this front-end's settings", outlet);
}

}  // namespace sliceprobe
