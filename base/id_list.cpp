#include "base/id_list.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <charconv>
#include <ranges>

namespace sliceprobe {
namespace {

using Range = std::pair<unsigned, unsigned>;
using Ranges = boost::container::small_vector<Range, 8>;

// sysfs prints masks in words of eight hexadecimal digits, and nobody pads an id that far.
bool looks_like_mask(std::string_view word) {
    const bool hexadecimal = word.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
    return word.starts_with("0x") ||
           (hexadecimal && (word.size() == 8 || (word.size() > 5 && word[0] == '0')));
}

Range parse_range(std::string_view item, std::string_view list, unsigned max_id, const Place& place) {
    const auto id = [&](std::string_view digits) {
        unsigned value = 0;
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
        if (error == std::errc::invalid_argument || end != digits.end()) {
            throw Error(place, list, "not a list of ids such as 0-3,8");
        }
        if (error != std::errc{} || value > max_id) {
            throw Error(place, item, fmt::format("an id is above the limit of {}", max_id));
        }
        return value;
    };
    const auto dash = item.find('-');
    const unsigned first = id(item.substr(0, dash));
    const unsigned last = dash == std::string_view::npos ? first : id(item.substr(dash + 1));
    if (last < first) throw Error(place, item, "the range is reversed");
    return {first, last};
}

Ranges parse_ranges(std::string_view text, ListStyle style, unsigned max_id, const Place& place) {
    Ranges ranges;
    if (style == ListStyle::kernel && text.ends_with(',')) throw Error(place, text, "the list is cut short");
    for (auto rest = text; !rest.empty();) {
        auto item = take_until(rest, ',');
        if (style == ListStyle::kernel) {
            ranges.push_back(parse_range(item, text, max_id, place));
            continue;
        }
        for (auto word = take_word(item); !word.empty(); word = take_word(item)) {
            if (looks_like_mask(word))
                throw Error(place, text, "a bit mask, where a list such as 4-5,8 is required");
            ranges.push_back(parse_range(word, text, max_id, place));
        }
    }
    return ranges;
}

}  // namespace

void check_typed_list(std::string_view text, unsigned max_id, const Place& place) {
    parse_ranges(text, ListStyle::typed, max_id, place);
}

std::vector<unsigned> parse_ids(std::string_view text, ListStyle style, unsigned max_id, const Place& place) {
    Ranges ranges = parse_ranges(text, style, max_id, place);
    // Each id is added once, so a text that repeats a wide range costs no more than the range itself.
    std::sort(ranges.begin(), ranges.end());
    std::vector<unsigned> ids;
    ids.reserve(2 * ranges.size());
    for (const auto& [first, last] : ranges) {
        for (unsigned id = ids.empty() ? first : std::max(first, ids.back() + 1); id <= last; ++id) {
            ids.push_back(id);
        }
    }
    return ids;
}

std::string range_list(std::span<const unsigned> ids) {
    std::string text;
    for (std::size_t first = 0; first < ids.size();) {
        std::size_t last = first;
        while (last + 1 < ids.size() && ids[last + 1] == ids[last] + 1) ++last;
        if (first != 0) text += ',';
        text += std::to_string(ids[first]);
        if (last != first) text.append("-").append(std::to_string(ids[last]));
        first = last + 1;
    }
    return text;
}

std::string comma_list(std::span<const unsigned> ids) {
    return fmt::to_string(fmt::join(ids, ","));
}

CpuSet kernel_mask(const File& file) {
    std::vector<unsigned> cpus;
    unsigned first = 0;
    for (const char digit : std::views::reverse(file.value())) {
        if (digit == ',') continue;
        const auto bits = std::string_view("0123456789abcdef").find(digit);
        if (bits == std::string_view::npos || first > CpuSet::max_id)
            throw Error(file.place(), file.value(), "not a mask of CPUs");
        for (unsigned bit = 0; bit < 4; ++bit) {
            if ((bits >> bit & 1U) != 0) cpus.push_back(first + bit);
        }
        first += 4;
    }
    return CpuSet(std::move(cpus));
}

std::string mask_text(const CpuSet& cpus) {
    std::vector<std::uint32_t> words(cpus.empty() ? 1 : cpus.highest() / 32 + 1);
    for (const unsigned cpu : cpus) words[cpu / 32] |= 1U << (cpu % 32);
    return fmt::format("{:08x}", fmt::join(words.rbegin(), words.rend(), ","));
}

}  // namespace sliceprobe
