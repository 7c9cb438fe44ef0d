#include "parsers/kernel/meminfo.hpp"

#include <fmt/format.h>

namespace sliceprobe {

std::optional<Bytes> find_meminfo(const File& file, std::string_view key) {
    std::string_view rest = file.text;
    for (std::size_t number = 1; !rest.empty(); ++number) {
        const auto line = trim(take_until(rest, '\n'));
        auto words = line;
        if (words.starts_with("Node ")) {
            take_word(words);
            take_word(words);
        }
        if (trim(take_until(words, ':')) != key) continue;
        const Place place = file.place(number, key);
        const auto kib = parse_unsigned(take_word(words), place, beyond_any_memory.kib());
        if (trim(words) != "kB") throw Error(place, line, "the unit must be kB");
        return Bytes::from_kib(kib);
    }
    return std::nullopt;
}

Bytes require_meminfo(const File& file, std::string_view key) {
    if (const auto size = find_meminfo(file, key)) return *size;
    throw Error(file.place(), file.value(), fmt::format("has no {} line", key));
}

}  // namespace sliceprobe
