#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>

#include "base/bytes.hpp"

namespace sliceprobe {
namespace {

bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r') || c == '\0';
}

template <class Integer>
Integer parse_integer(std::string_view text, const Place& place) {
    if (text.empty()) throw Error(place, text, "empty where a number is required");
    Integer value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error == std::errc::result_out_of_range) throw Error(place, text, "the number overflows");
    if (error != std::errc{} || end != text.end()) {
        throw Error(place, text,
                    std::is_signed_v<Integer> ? "not a whole number" : "not a whole number from 0 up");
    }
    return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return lower;
}

std::string_view take_until(std::string_view& rest, char separator) {
    const auto taken = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
    return taken;
}

std::string_view take_line(std::string_view& rest) {
    const auto* end = std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view line(rest.begin(), end);
    rest.remove_prefix(line.size());
    if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
    return line;
}

std::string_view take_word(std::string_view& rest) {
    const auto* start = std::ranges::find_if_not(rest, is_blank);
    const auto* end = std::find_if(start, rest.end(), is_blank);
    rest = {end, rest.end()};
    return {start, end};
}

std::optional<std::string_view> line_after(std::string_view text, std::string_view word) {
    for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
        auto rest = text.substr(at + word.size());
        if ((at == 0 || text[at - 1] == '\n') && (rest.empty() || is_blank(rest.front())))
            return take_until(rest, '\n');
    }
    return std::nullopt;
}

std::string unescaped(std::string_view text, std::string_view mark, std::size_t digits, int base) {
    std::string plain;
    for (auto at = text.find(mark); at != std::string_view::npos; at = text.find(mark)) {
        const auto number = text.substr(at + mark.size(), digits);
        unsigned char code = 0;
        const bool is_escape =
            number.size() == digits &&
            std::from_chars(number.begin(), number.end(), code, base).ptr == number.end() && code != 0;
        plain.append(text.substr(0, at)).push_back(is_escape ? static_cast<char>(code) : text[at]);
        text.remove_prefix(at + (is_escape ? mark.size() + digits : 1));
    }
    return plain.append(text);
}

bool is_digits(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::uint64_t parse_unsigned(std::string_view text, const Place& place, std::uint64_t max) {
    const auto value = parse_integer<std::uint64_t>(text, place);
    if (value > max) throw Error(place, text, fmt::format("above the limit of {}", max));
    return value;
}

std::int64_t parse_signed(std::string_view text, const Place& place) {
    return parse_integer<std::int64_t>(text, place);
}

Decimal parse_decimal(std::string_view text, std::uint64_t unit, const Place& place) {
    constexpr std::size_t most_digits = 18;
    auto fraction = text;
    const auto whole = take_until(fraction, '.');
    if (!is_digits(std::string(whole).append(fraction)))
        throw Error(place, text, "not a number such as 2 or 5.5");
    if (fraction.size() > most_digits) throw Error(place, text, "more than 18 decimal places");
    std::uint64_t denominator = 1;
    for (std::size_t i = 0; i < fraction.size(); ++i) denominator *= 10;
    const std::uint64_t numerator = fraction.empty() ? 0 : parse_unsigned(fraction, place);
    const std::uint64_t units = whole.empty() ? 0 : parse_unsigned(whole, place);
    if (units >= UINT64_MAX / unit) throw Error(place, text, "the number overflows");
    const std::uint64_t value = units * unit + scaled(unit, numerator, denominator);
    const bool exact = static_cast<__uint128_t>(unit) * numerator % denominator == 0;
    return {value, exact ? value : value + 1};
}

std::size_t position_among(std::string_view text, const std::vector<std::string_view>& names,
                           const Place& place) {
    const auto found = std::ranges::find(names, lower_case(text), lower_case);
    if (found == names.end()) throw Error(place, text, fmt::format("not one of {}", fmt::join(names, ", ")));
    return found - names.begin();
}

bool parse_switch(std::string_view text, const Place& place) {
    return text.empty() ||
           parse_choice<bool>(
               text,
               {{"yes", true}, {"no", false}, {"on", true}, {"off", false}, {"true", true}, {"false", false}},
               place);
}

std::vector<std::string> typed_words(std::string_view text) {
    std::vector<std::string> words;
    while (!text.empty()) {
        auto item = take_until(text, ',');
        for (auto word = take_word(item); !word.empty(); word = take_word(item)) words.emplace_back(word);
    }
    return words;
}

std::string digest_of(std::string_view text) {
    std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
    for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return fmt::format("{:016x}", hash);
}

}  // namespace sliceprobe
