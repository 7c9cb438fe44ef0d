#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace sliceprobe {

/// A size. Arithmetic stops at zero and at the largest value instead of wrapping.
struct Bytes {
    std::uint64_t count = 0;

    static constexpr Bytes from_kib(std::uint64_t kib) { return Bytes{1024} * kib; }
    constexpr std::uint64_t kib() const { return count / 1024; }
    constexpr Bytes rounded_down_to(Bytes unit) const { return {count - count % unit.count}; }
    constexpr Bytes rounded_up_to(Bytes unit) const {
        return (*this + unit - Bytes{1}).rounded_down_to(unit);
    }

    constexpr Bytes operator+(Bytes other) const { return {count + std::min(other.count, ~count)}; }
    constexpr Bytes operator-(Bytes other) const { return {count - std::min(other.count, count)}; }
    constexpr Bytes operator*(std::uint64_t times) const {
        return {times != 0 && count > UINT64_MAX / times ? UINT64_MAX : count * times};
    }
    constexpr Bytes operator/(std::uint64_t parts) const { return {count / parts}; }
    constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
    constexpr auto operator<=>(const Bytes&) const = default;
};

constexpr Bytes one_mib{std::uint64_t{1} << 20};
constexpr Bytes one_gib{std::uint64_t{1} << 30};

/// No machine has this much. The kernel's several spellings of "no limit" all lie above it.
constexpr Bytes beyond_any_memory{std::uint64_t{1} << 62};

constexpr Bytes capped(Bytes size, std::optional<Bytes> limit) {
    return limit ? std::min(size, *limit) : size;
}

/// `value * part / whole`, rounded down, with no overflow in between.
std::uint64_t scaled(std::uint64_t value, std::uint64_t part, std::uint64_t whole);

/// `size * part / whole`, or zero if `whole` is zero.
Bytes in_proportion(Bytes size, Bytes part, Bytes whole);

/// For people: `512 MiB`, `25.6 GiB`.
std::string human(Bytes size);
/// The same, but in a smaller unit if it would otherwise look equal to `other`.
std::string human_beside(Bytes size, Bytes other);

}  // namespace sliceprobe
