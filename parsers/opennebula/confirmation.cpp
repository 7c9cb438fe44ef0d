#include "parsers/opennebula/confirmation.hpp"

#include "base/id_list.hpp"

namespace sliceprobe {
namespace {

unsigned take_node(std::string_view& text) {
    return static_cast<unsigned>(parse_unsigned(take_until(text, ':'), {}, NodeSet::max_id));
}

NodePages parse_node_pages(std::string_view text) {
    const unsigned node = take_node(text);
    const Bytes page_size = Bytes::from_kib(parse_unsigned(take_until(text, ':'), {}));
    return {node, page_size, parse_unsigned(text, {}, UINT32_MAX)};
}

// A key that a later release adds is passed over.
void set_confirmed(Confirmation& confirmation, std::string_view key, std::string_view value) {
    if (key == "report" && is_token(value)) confirmation.report = value;
    if (key == "settled") confirmation.settled = parse_switch(value, {});
    if (key == "crowd" || key == "node-crowd") {
        Crowd& crowd = key == "crowd" ? confirmation.booked.crowd
                                      : confirmation.booked.crowds_on_nodes[take_node(value)];
        crowd.vms = parse_unsigned(take_until(value, ':'), {}, UINT32_MAX);
        crowd.average_guest = Bytes::from_kib(parse_unsigned(value, {}));
    }
    if (key == "pages") confirmation.booked.pages.push_back(parse_node_pages(value));
    if (key == "debt") {
        const unsigned node = take_node(value);
        confirmation.debts[node] = Bytes::from_kib(parse_unsigned(value, {}, beyond_any_memory.kib()));
    }
}

}  // namespace

bool is_token(std::string_view text) {
    return !text.empty() && text.size() <= 32 &&
           text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Confirmation parse_confirmation(std::string_view text) {
    try {
        const auto token = take_word(text);
        if (!is_token(token)) return {};
        Confirmation confirmation{std::string(token)};
        for (auto word = take_word(text); !word.empty(); word = take_word(text)) {
            if (word.find('=') == std::string_view::npos) {
                confirmation.nodes = confirmation.nodes | typed_list<NodeSet>(word, {});
            } else {
                const auto key = take_until(word, '=');
                set_confirmed(confirmation, key, word);
            }
        }
        return confirmation;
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
        // Release 1.1 stored no more than that.
        if (!trim(text).empty()) {
            trust.settled = parse_switch(value("settled"), {});
            trust.pinnable = typed_list<CpuSet>(value("pinnable"), {});
            for (const auto& pool : typed_words(value("pages")))
                trust.pages.push_back(parse_node_pages(pool));
        }
        return is_token(trust.token) ? std::optional(trust) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace sliceprobe
