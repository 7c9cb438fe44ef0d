#include "base/trouble.hpp"

#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "base/quoting.hpp"
#include "base/text.hpp"
#include "base/write.hpp"

namespace sliceprobe {

bool asks_for_nagios(const std::vector<std::string>& arguments) {
    std::string previous;
    for (const auto& argument : arguments) {
        const auto word = lower_case(argument);
        if (word == "--format=nagios" || (previous == "--format" && word == "nagios")) return true;
        previous = word;
    }
    return false;
}

int report_trouble(std::string_view program, const std::exception& error, bool for_nagios) {
    const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    const std::string_view message = no_memory ? "ran out of memory on this input" : error.what();
    complain(program, message);
    if (!for_nagios) return 2;
    std::string line = "SLICEPROBE UNKNOWN - " + printable(message) + '\n';
    std::ranges::replace(line, '|', '/');  // It would start the performance data.
    std::ignore = ::write(STDOUT_FILENO, line.data(), line.size());
    return 3;
}

}  // namespace sliceprobe
