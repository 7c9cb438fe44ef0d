#pragma once

#include <string>
#include <string_view>

namespace sliceprobe {

/// Valid UTF-8 on one line that cannot steer a terminal. Every other byte becomes `\xNN`.
std::string printable(std::string_view text);

/// One word for a POSIX shell, quoted only where it has to be.
std::string shell_word(std::string_view text);

}  // namespace sliceprobe
