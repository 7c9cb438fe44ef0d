#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sliceprobe {

/// Where a value came from: a file or an option, then a line and a key where those are known.
struct Place {
    std::string_view path;
    std::size_t line = 0;
    std::string_view key = {};
};

/// Every failure. `main` prints it as one line.
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& reason);
    Error(const Place& place, std::string_view reason);
    Error(const Place& place, std::string_view value, std::string_view reason);

    /// Whether the message starts with the absolute path of a file.
    bool is_about_file() const { return about_file_; }

private:
    bool about_file_ = false;
};

/// Facts that do not fit together, as when the host changes while it is read. Another reading may succeed.
class Changed : public Error {
public:
    using Error::Error;
};

/// A file that this user may not read.
class Denied : public Error {
public:
    using Error::Error;
};

/// Throws "PATH: cannot ACTION: " and the text of `errno`.
[[noreturn]] void fail_with_errno(std::string_view path, std::string_view action);

}  // namespace sliceprobe
