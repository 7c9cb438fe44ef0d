#pragma once

#include <string>

namespace sliceprobe {

/// A value and the file it came from, so that explaining it needs no second reader.
template <class T>
struct Sourced {
    T value;
    std::string file;

    bool operator==(const Sourced&) const = default;
};

}  // namespace sliceprobe
