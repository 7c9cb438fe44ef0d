#include "base/error.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "base/quoting.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t longest_quote = 80;

std::string describe(const Place& place) {
    std::string text(place.path);
    if (place.line != 0) text += fmt::format(":{}", place.line);
    if (!place.key.empty()) text += fmt::format(": {}", place.key.substr(0, longest_quote));
    return text;
}

}  // namespace

Error::Error(const std::string& reason) : std::runtime_error(reason) {}

Error::Error(const Place& place, std::string_view reason)
    : std::runtime_error(fmt::format("{}: {}", describe(place), reason)),
      about_file_(place.path.starts_with('/')) {}

Error::Error(const Place& place, std::string_view value, std::string_view reason)
    : Error(place, fmt::format("'{}{}': {}", printable(value.substr(0, longest_quote)),
                               value.size() > longest_quote ? "..." : "", reason)) {}

void fail_with_errno(std::string_view path, std::string_view action) {
    throw Error({path}, fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

}  // namespace sliceprobe
