#include "parsers/cgroup/values.hpp"

namespace sliceprobe {
namespace {

std::uint64_t parse_period(std::string_view text, const File& file) {
    const auto period = parse_unsigned(text, file.place());
    if (period == 0) throw Error(file.place(), file.value(), "the period is zero");
    return period;
}

}  // namespace

std::optional<Bytes> parse_size_limit(const File& file) {
    if (file.value() == "max") return std::nullopt;
    const Bytes size{parse_unsigned(file.value(), file.place())};
    if (size >= beyond_any_memory) return std::nullopt;
    return size;
}

std::optional<CpuPercent> parse_cpu_max(const File& file) {
    auto rest = file.value();
    const auto quota = take_word(rest);
    const auto period_text = take_word(rest);
    if (period_text.empty() || !rest.empty())
        throw Error(file.place(), file.value(), "not a quota and a period");
    const auto period = parse_period(period_text, file);
    if (quota == "max") return std::nullopt;
    return scaled(parse_unsigned(quota, file.place()), 100, period);
}

std::optional<CpuPercent> parse_cfs_quota(const File& quota, const std::optional<File>& period) {
    const auto microseconds = period ? parse_period(period->value(), *period) : 0;
    if (quota.value() == "-1") return std::nullopt;
    const auto value = parse_unsigned(quota.value(), quota.place());
    if (microseconds == 0) throw Error(quota.place(), quota.value(), "a quota without cpu.cfs_period_us");
    return scaled(value, 100, microseconds);
}

std::optional<std::uint64_t> find_counter(const File& file, std::string_view key) {
    std::string_view rest = file.text;
    for (std::size_t number = 1; !rest.empty(); ++number) {
        auto line = take_until(rest, '\n');
        if (take_word(line) == key) return parse_unsigned(trim(line), file.place(number, key));
    }
    return std::nullopt;
}

}  // namespace sliceprobe
