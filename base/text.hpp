#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace sliceprobe {

/// Without the white space and NUL bytes around it.
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// Takes what precedes the next separator off the front of `rest`, and the separator with it.
std::string_view take_until(std::string_view& rest, char separator);
/// Takes a line that ends in LF, CRLF or CR.
std::string_view take_line(std::string_view& rest);
/// Takes the next run of anything but white space. Empty at the end.
std::string_view take_word(std::string_view& rest);

/// The rest of the first line that starts with `word` and white space.
std::optional<std::string_view> line_after(std::string_view text, std::string_view word);

/// Turns each `mark` and the number after it into the byte with that code, unless the code is 0.
std::string unescaped(std::string_view text, std::string_view mark, std::size_t digits, int base);

/// False for an empty text.
bool is_digits(std::string_view text);
std::uint64_t parse_unsigned(std::string_view text, const Place& place, std::uint64_t max = UINT64_MAX);
std::int64_t parse_signed(std::string_view text, const Place& place);

/// A decimal such as `5.5`, times `unit`, with no floating point in between.
struct Decimal {
    std::uint64_t rounded_down = 0;
    std::uint64_t rounded_up = 0;
};
Decimal parse_decimal(std::string_view text, std::uint64_t unit, const Place& place);

/// The position of `text` among `names`, in any letter case.
std::size_t position_among(std::string_view text, const std::vector<std::string_view>& names,
                           const Place& place);

/// The value that `text` names, in any letter case.
template <class Value>
Value parse_choice(std::string_view text, std::initializer_list<std::pair<std::string_view, Value>> choices,
                   const Place& place) {
    std::vector<std::string_view> names;
    names.reserve(choices.size());
    for (const auto& choice : choices) names.push_back(choice.first);
    return std::data(choices)[position_among(text, names, place)].second;
}

/// `yes`, `no` and their like. An empty text means yes, since that is the value of a bare flag.
bool parse_switch(std::string_view text, const Place& place);

/// The items of a list that a person typed, with commas, spaces or both between them.
std::vector<std::string> typed_words(std::string_view text);

/// Sixteen hexadecimal digits that tell texts apart, and stay the same in every release. Not for secrets.
std::string digest_of(std::string_view text);

}  // namespace sliceprobe
