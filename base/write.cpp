#include "base/write.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "base/error.hpp"
#include "base/quoting.hpp"
#include "base/text.hpp"

namespace sliceprobe {

void write_all(int fd, std::string_view text, std::string_view destination) {
    while (!text.empty()) {
        const auto count = ::write(fd, text.data(), text.size());
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) fail_with_errno(destination, "write");
        text.remove_prefix(count);
    }
}

void print(std::string_view text) {
    write_all(STDOUT_FILENO, text, "standard output");
}

void complain(std::string_view program, std::string_view message) {
    const auto line = fmt::format("{}: {}\n", program, printable(message));
    std::ignore = ::write(STDERR_FILENO, line.data(), line.size());
}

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
