#include "base/json.hpp"

#include <fmt/format.h>

namespace sliceprobe {

void check_json_depth(const File& file, int depth) {
    constexpr int max_depth = 32;
    if (depth > max_depth)
        throw Error(file.place(), fmt::format("JSON nested deeper than the limit of {} levels", max_depth));
}

void refuse_json(const File& file, const std::exception& error) {
    std::string_view reason = error.what();
    take_until(reason, ' ');  // The library's own error number.
    throw Error(file.place(), fmt::format("malformed or truncated JSON: {}", reason.substr(0, 200)));
}

nlohmann::json parse_json(const File& file) {
    using nlohmann::json;
    const auto keep_nothing = [&](int depth, json::parse_event_t /*event*/, json& /*value*/) {
        check_json_depth(file, depth);
        return false;
    };
    try {
        std::ignore = json::parse(file.typed_text(), keep_nothing);
        return json::parse(file.typed_text());
    } catch (const json::exception& error) {
        refuse_json(file, error);
    }
}

}  // namespace sliceprobe
