#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace sliceprobe {

/// Writes all of `text`, or throws an error that names `destination`.
void write_all(int fd, std::string_view text, std::string_view destination);

/// To standard output.
void print(std::string_view text);

/// One line on standard error, whatever the message holds.
void complain(std::string_view program, std::string_view message);

/// Whether `--format nagios` is among the arguments, even if the others cannot be parsed.
bool asks_for_nagios(const std::vector<std::string>& arguments);

/// Says what went wrong, and returns the exit status: 2, or 3 where Nagios reads standard output.
int report_trouble(std::string_view program, const std::exception& error, bool for_nagios);

}  // namespace sliceprobe
