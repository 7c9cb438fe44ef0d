#pragma once

#include <string_view>

namespace sliceprobe {

/// Writes all of `text`, or throws an error that names `destination`.
void write_all(int fd, std::string_view text, std::string_view destination);

/// To standard output.
void print(std::string_view text);

/// One line on standard error, whatever the message holds.
void complain(std::string_view program, std::string_view message);

}  // namespace sliceprobe
