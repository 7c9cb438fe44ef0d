#pragma once

#include <cstdlib>
#include <string>

namespace sliceprobe {

/// A constant of this type adds a parser to the one libFuzzer program. Its seeds are named in `run`.
struct FuzzTarget {
    FuzzTarget(const char* name, void (*parse)(const std::string& text));
};

inline void expect(bool holds) {
    if (!holds) std::abort();
}

}  // namespace sliceprobe
