#include "parsers/systemd/unit_syntax.hpp"

#include <utility>

namespace sliceprobe {

void for_each_unit_line(const File& file, const std::function<void(const UnitLine&)>& visit) {
    std::string section;
    std::string joined;
    auto rest = file.typed_text();
    for (std::size_t number = 1; !rest.empty() || !joined.empty(); ++number) {
        const auto piece = trim(take_line(rest));
        if (piece.starts_with('#') || piece.starts_with(';')) continue;
        joined += piece;
        if (piece.ends_with('\\')) {
            joined.back() = ' ';
            continue;
        }
        const std::string line = std::exchange(joined, {});
        if (line.starts_with('[')) section = trim(line);
        std::string_view value = line;
        const auto key = trim(take_until(value, '='));
        if (line.find('=') != std::string::npos) visit({section, key, trim(value), number});
    }
}

}  // namespace sliceprobe
