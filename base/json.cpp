#include "base/json.hpp"

#include <fmt/format.h>

namespace sliceprobe {

nlohmann::json parse_json(const File& file, const nlohmann::json::parser_callback_t& keep) {
    using nlohmann::json;
    constexpr int most_levels = 32;
    // At the end of each object, the library looks through all that stands beside it.
    constexpr int most_objects = 10'000;
    int objects = 0;
    const auto within_limits = [&](int depth, json::parse_event_t event, json& value) {
        if (depth > most_levels)
            throw Error(file.place(),
                        fmt::format("JSON nested deeper than the limit of {} levels", most_levels));
        if (event == json::parse_event_t::object_end && ++objects > most_objects)
            throw Error(file.place(), fmt::format("more than the limit of {} JSON objects", most_objects));
        return !keep || keep(depth, event, value);
    };
    try {
        return json::parse(file.typed_text(), within_limits);
    } catch (const json::exception& error) {
        throw Error(file.place(), fmt::format("malformed or truncated JSON: {}", reason_of(error)));
    }
}

std::string_view reason_of(const nlohmann::json::exception& error) {
    std::string_view reason = error.what();
    take_until(reason, ' ');
    return reason.substr(0, 200);
}

}  // namespace sliceprobe
