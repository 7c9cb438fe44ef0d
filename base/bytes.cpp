#include "base/bytes.hpp"

#include <fmt/format.h>

#include <array>

namespace sliceprobe {

std::uint64_t scaled(std::uint64_t value, std::uint64_t part, std::uint64_t whole) {
    const auto result = static_cast<__uint128_t>(value) * part / whole;
    return result > UINT64_MAX ? UINT64_MAX : static_cast<std::uint64_t>(result);
}

Bytes in_proportion(Bytes size, Bytes part, Bytes whole) {
    return whole == Bytes{} ? Bytes{} : Bytes{scaled(size.count, part.count, whole.count)};
}

std::string human(Bytes size) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    std::size_t step = 0;
    while (step + 1 < units.size() && size.count >> (10 * (step + 1)) != 0) ++step;
    const std::uint64_t unit = std::uint64_t{1} << (10 * step);
    if (size.count % unit == 0) return fmt::format("{} {}", size.count / unit, units.at(step));
    const std::uint64_t tenths = (scaled(size.count, 20, unit) + 1) / 2;
    return fmt::format("{}.{} {}", tenths / 10, tenths % 10, units.at(step));
}

std::string human_beside(Bytes size, Bytes other) {
    const auto figure = [](Bytes value) {
        std::string text = human(value);
        const auto point = text.find(".0 ");
        return point == std::string::npos ? text : text.erase(point, 2);
    };
    if (size == other || figure(size) != figure(other)) return human(size);
    const bool in_mib = size.count >> 20 != other.count >> 20;
    return fmt::format("{} {}", size.count >> (in_mib ? 20 : 10), in_mib ? "MiB" : "KiB");
}

}  // namespace sliceprobe
