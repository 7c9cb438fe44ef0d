#include "slicectl/fleet/announcement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "model/oned/zone.hpp"
#include "parsers/settings/settings_file.hpp"
#include "slicectl/fleet/canary.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/fleet/scratch_file.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

// In a federation the call goes to the master zone, and the timer's next run must not wait for that.
constexpr std::chrono::seconds time_to_announce(8);
constexpr std::chrono::minutes announcement_period(10);

struct Seat {
    std::string zone;
    std::uint64_t server = 0;
};

std::optional<Seat> seat_of(const Remotes& remotes) {
    const std::string federation = oned_setting(remotes, "FEDERATION");
    std::map<std::string_view, std::string_view> values;
    for (std::string_view rest = federation; !rest.empty();) {
        auto value = take_until(rest, ',');
        const auto name = take_until(value, '=');
        values[name] = value;
    }
    if (values["SERVER_ID"].empty() || values["SERVER_ID"].starts_with('-')) return std::nullopt;
    const Place place{"oned.conf", 0, "FEDERATION"};
    return Seat{std::to_string(parse_unsigned(values["ZONE_ID"], place)),
                parse_unsigned(values["SERVER_ID"], place)};
}

// Comments, blank lines and line ends make no difference.
std::string digest_of_settings(const Remotes& remotes) {
    const SettingsFile file(read_if_present(remotes.settings(), settings_size_limit).value_or(File{}));
    auto patterns = Canary::read(remotes).patterns.value_or(std::vector<std::string>{"*"});
    std::ranges::sort(patterns);
    std::string text = fmt::format("{}\n", fmt::join(patterns, ","));
    for (const auto& section : file.sections()) {
        text += fmt::format("[{}] {}\n", fmt::join(section.patterns, ","), section.faults.size());
        for (const auto& [key, line] : section.assignments) text += fmt::format("{}={}\n", key, line.value);
    }
    return digest_of(text);
}

void put_in_zone(const Seat& seat, std::string_view value) {
    const ScratchFile file(fmt::format("{} = {}\n", OnedServer::attribute(seat.server), value));
    run_program({"onezone", "update", seat.zone, file.path(), "--append"}, time_to_announce);
}

}  // namespace

void announce_settings(const Remotes& remotes) {
    const auto seat = seat_of(remotes);
    if (!seat) return;
    const std::string digest = digest_of_settings(remotes);
    const std::string said = fmt::format("{} {} at ", seat->server, digest);
    const auto now = seconds_now().time_since_epoch();
    const std::string note = read_if_present(remotes.announced(), mebibyte).value_or(File{}).text;
    if (note.starts_with(said) &&
        std::chrono::abs(now - std::chrono::seconds(std::strtoll(&note[said.size()], nullptr, 10))) <
            announcement_period)
        return;
    put_in_zone(*seat, '"' + digest + '"');
    overwrite_in_tree(remotes.announced(), said + std::to_string(now.count()));
}

// An empty vector removes an attribute.
void withdraw_announcement(const Remotes& remotes) {
    if (const auto seat = seat_of(remotes)) put_in_zone(*seat, "[]");
}

}  // namespace sliceprobe
