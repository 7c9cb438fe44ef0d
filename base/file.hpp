#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sliceprobe {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// A whole file and its name, for messages.
struct File {
    std::string path;
    std::string text;

    Place place(std::size_t line = 0, std::string_view key = {}) const { return {path, line, key}; }
    std::string_view value() const { return trim(text); }
    std::uint64_t number(std::uint64_t max = UINT64_MAX) const {
        return parse_unsigned(value(), place(), max);
    }

    /// The text of a file that a person saved, without its byte-order mark. UTF-16 is refused.
    std::string_view typed_text() const;
};

[[noreturn]] void refuse_size(std::string_view path, std::size_t limit);

/// Appends the rest of an open file or pipe to `file.text`.
void read_to_end(int fd, File& file, std::size_t limit);

/// A file that the user named, which may be a pipe. `-` is standard input.
File read_named_file(const std::string& path, std::size_t limit);

/// A regular file that need not exist. Anything else in its place is an error, and is never waited for.
std::optional<File> read_if_present(const std::string& path, std::size_t limit);

bool is_folder(const std::string& path);

}  // namespace sliceprobe
