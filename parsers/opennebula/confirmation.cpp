#include "parsers/opennebula/confirmation.hpp"

#include "base/id_list.hpp"

namespace sliceprobe {

bool is_token(std::string_view text) {
    return !text.empty() && text.size() <= 32 &&
           text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Confirmation parse_confirmation(std::string_view text) {
    try {
        const auto token = take_word(text);
        if (!is_token(token)) return {};
        return {std::string(token), typed_list<NodeSet>(trim(text), {})};
    } catch (const Error&) {
        return {};
    }
}

std::optional<Trust> parse_trust(std::string_view text) {
    const auto value = [&](std::string_view key) {
        auto line = take_line(text);
        position_among(take_word(line), {key}, {});
        return trim(line);
    };
    try {
        Trust trust{.token = std::string(value("token")),
                    .open = typed_list<NodeSet>(value("open"), {}),
                    .trusted = typed_list<NodeSet>(value("trusted"), {}),
                    .managed = parse_switch(value("managed"), {})};
        return is_token(trust.token) ? std::optional(trust) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace sliceprobe
