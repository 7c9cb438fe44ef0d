#include "probe/shim/outbox.hpp"

#include <fmt/format.h>

#include <ctime>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace sliceprobe {
namespace {

constexpr std::time_t seconds_to_repeat = 30;
// Below the agent's period of 5 s, so at each of its rounds. After an hour, word is not about to come.
constexpr std::time_t seconds_to_repeat_urgently = 3;
constexpr std::time_t seconds_of_urgency = 3600;

struct Sent {
    std::string report;
    std::time_t first = 0;
    std::time_t last = 0;
    std::string delivery;
    std::string content;
};

Sent read_sent(const ShimCall& call) {
    const std::string text = read_hint(call, "sent");
    std::string_view rest = text;
    const auto word = [&] { return std::string(take_until(rest, ' ')); };
    const auto time = [&] { return std::max<std::time_t>(0, std::strtoll(word().c_str(), nullptr, 10)); };
    return {word(), time(), time(), word(), word()};
}

}  // namespace

std::string note_sent(const ShimCall& call, const ReportState& state) {
    Sent sent = read_sent(call);
    const std::time_t now = std::time(nullptr);
    if (sent.report.empty() || sent.content != state.content)
        sent = {digest_of(sent.report + state.content), now};
    write_hint(call, "sent",
               fmt::format("{} {} {} {} {}", sent.report, sent.first, now, state.delivery, state.content));
    return sent.report;
}

bool is_report_due(const ShimCall& call, const ReportState& state) {
    const Sent sent = read_sent(call);
    if (sent.content != state.content || sent.delivery != state.delivery) return true;
    // Where no word can come, one repeat has to do.
    if (state.managed ? state.in_oned == sent.report : sent.last - sent.first >= seconds_to_repeat)
        return false;
    const std::time_t now = std::time(nullptr);
    const bool urgent = state.urgent && now - sent.first < seconds_of_urgency;
    return std::abs(now - sent.last) >= (urgent ? seconds_to_repeat_urgently : seconds_to_repeat);
}

}  // namespace sliceprobe
