#pragma once

#include <fmt/format.h>

namespace sliceprobe {

/// Where the setting `debug` sends what a program decides. The shims and the hook have no terminal.
enum class Tracing { off, standard_error, journal };

void start_tracing(Tracing where);
bool is_tracing();
void trace_line(const std::string& line);

template <class... Values>
void trace(fmt::format_string<Values...> format, Values&&... values) {
    if (is_tracing()) trace_line(fmt::format(format, std::forward<Values>(values)...));
}

}  // namespace sliceprobe
