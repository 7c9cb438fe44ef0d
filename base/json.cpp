#include "base/json.hpp"

#include <fmt/format.h>

namespace sliceprobe {

nlohmann::json parse_json(const File& file) {
    using nlohmann::json;
    constexpr int max_depth = 32;
    const auto keep_nothing = [&](int depth, json::parse_event_t /*event*/, json& /*value*/) {
        if (depth > max_depth) {
            throw Error(file.place(),
                        fmt::format("JSON nested deeper than the limit of {} levels", max_depth));
        }
        return false;
    };
    try {
        std::ignore = json::parse(file.typed_text(), keep_nothing);
        return json::parse(file.typed_text());
    } catch (const json::exception& error) {
        std::string_view reason = error.what();
        take_until(reason, ' ');  // The library's own error number.
        throw Error(file.place(), fmt::format("malformed or truncated JSON: {}", reason.substr(0, 200)));
    }
}

}  // namespace sliceprobe
