#pragma once

#include <unistd.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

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

/// `$XDG_STATE_HOME/sliceprobe`, or `~/.local/state/sliceprobe`. None for a user without a home.
std::optional<std::string> private_path();

/// That folder, made if need be. None where this user cannot have it to themselves.
std::optional<std::string> private_folder();

/// Owns a file descriptor, or the -1 of a failed call.
class Descriptor {
public:
    explicit Descriptor(int fd = -1) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
        if (fd_ >= 0) ::close(fd_);
    }

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_;
};

}  // namespace sliceprobe
