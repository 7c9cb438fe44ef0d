#include "parsers/opennebula/stock_report.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace sliceprobe {

std::string without_replaced_lines(std::string_view stock) {
    constexpr std::array replaced{"TOTALCPU", "TOTALMEMORY", "CORE",      "MEMORY_NODE",
                                  "HUGEPAGE", "USEDMEMORY",  "FREEMEMORY"};
    std::string kept;
    bool in_replaced_vector = false;
    while (!stock.empty()) {
        const auto line = trim(take_line(stock));
        auto value = line;
        const auto name = trim(take_until(value, '='));
        if (in_replaced_vector || std::ranges::count(replaced, name) != 0) {
            in_replaced_vector = (in_replaced_vector || trim(value).starts_with('[')) && !line.ends_with(']');
        } else if (!line.empty()) {
            kept.append(line).push_back('\n');
        }
    }
    return kept;
}

}  // namespace sliceprobe
