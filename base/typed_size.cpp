#include "base/typed_size.hpp"

#include "base/file.hpp"

namespace sliceprobe {

Bytes parse_typed_size(std::string_view text, const Place& place, Bytes least_bare) {
    constexpr std::string_view prefixes = "kmgtp";
    const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
    const std::string unit = lower_case(trim(text.substr(digits.size())));
    const bool in_bytes = unit.empty() || unit == "b";
    const auto power = in_bytes ? 0 : prefixes.find(unit.front()) + 1;
    const bool known = in_bytes || (power != 0 && (unit.size() == 1 || unit.substr(1) == "i" ||
                                                   unit.substr(1) == "b" || unit.substr(1) == "ib"));
    if (digits.empty() || !known) throw Error(place, text, "not a size such as 512M or 1.5G");

    const Bytes size{parse_decimal(digits, std::uint64_t{1} << (10 * power), place).rounded_down};
    if (size >= beyond_any_memory) throw Error(place, text, "more memory than any machine has");
    if (unit.empty() && size < least_bare && digits.find_first_not_of("0.") != std::string_view::npos) {
        throw Error(place, text, "needs a unit, such as M or G");
    }
    return size;
}

// Eighths of a GiB are the only sizes that people write with three decimals.
bool point_could_part_thousands(std::string_view text) {
    const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
    const auto point = digits.find('.');
    const bool is_eighths = text.find_first_of("gGtT") != std::string_view::npos &&
                            (digits.ends_with("25") || digits.ends_with("75"));
    return point >= 1 && point <= 3 && digits.size() == point + 4 && digits.front() != '0' && !is_eighths;
}

void refuse_point(std::string_view text, const Place& place) {
    throw Error(
        place, text,
        "ambiguous, since the point could part thousands; write it without one, or with fewer decimals");
}

std::optional<std::uint64_t> parse_typed_percent(std::string_view text, const Place& place) {
    if (!text.ends_with('%')) return std::nullopt;
    const auto share = parse_decimal(trim(text.substr(0, text.size() - 1)), 100, place).rounded_up;
    if (share >= 10'000) throw Error(place, text, "must be below 100%");
    return share;
}

}  // namespace sliceprobe
