#include "parsers/kernel/meminfo.hpp"

#include <fmt/format.h>

namespace sliceprobe {

std::optional<Bytes> find_meminfo(const File& file, std::string_view key) {
    const std::string_view text = file.text;
    for (auto at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
        const auto start = text.rfind('\n', at) + 1;
        auto rest = text.substr(start);
        const auto line = trim(take_until(rest, '\n'));
        auto words = line;
        if (words.starts_with("Node ")) {
            take_word(words);
            take_word(words);
        }
        if (trim(take_until(words, ':')) != key) continue;
        const Place place = file.place(std::ranges::count(text.substr(0, start), '\n') + 1, key);
        const auto kib = parse_unsigned(take_word(words), place, beyond_any_memory.kib());
        if (trim(words) != "kB") throw Error(place, line, "the unit must be kB");
        return Bytes::from_kib(kib);
    }
    return std::nullopt;
}

Bytes page_size_given(Bytes size, std::uint64_t pages) {
    for (const Bytes page : {Bytes{65536}, Bytes{16384}}) {
        if (pages != 0 && size >= page / 2 * pages) return page;
    }
    return {4096};
}

Bytes require_meminfo(const File& file, std::string_view key) {
    if (const auto size = find_meminfo(file, key)) return *size;
    throw Error(file.place(), file.value(), fmt::format("has no {} line", key));
}

Bytes read_default_page_size(const FileSource& source) {
    return std::max(Bytes{1024},
                    find_meminfo(source.require("/proc/meminfo"), "Hugepagesize").value_or(one_mib * 2));
}

}  // namespace sliceprobe
