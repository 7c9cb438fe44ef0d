#include "base/write.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "base/error.hpp"
#include "base/quoting.hpp"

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

}  // namespace sliceprobe
