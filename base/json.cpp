#include "base/json.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace sliceprobe {
namespace {

constexpr int seal_version = 1;

std::string ascii_text(const nlohmann::json& value) {
    return value.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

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

std::string sealed(const nlohmann::json& content) {
    const std::string text = ascii_text(content);
    return fmt::format(R"({{"version":{},"digest":"{}","content":{}}})", seal_version, digest_of(text), text);
}

nlohmann::json unsealed(const std::string& text) {
    try {
        auto whole = parse_json({"", text});
        const bool is_sound = whole.at("version") == seal_version &&
                              whole.at("digest") == digest_of(ascii_text(whole.at("content")));
        return is_sound ? std::move(whole.at("content")) : nlohmann::json();
    } catch (const std::exception&) {
        return {};
    }
}

std::string_view reason_of(const nlohmann::json::exception& error) {
    std::string_view reason = error.what();
    take_until(reason, ' ');
    return reason.substr(0, 200);
}

}  // namespace sliceprobe
