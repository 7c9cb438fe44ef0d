#pragma once

#include "model/capacity/hold.hpp"

namespace sliceprobe {

/// Replaces the file of `--state` whole, and never follows a link in its place.
void write_holds(const std::string& path, const Holds& holds);

}  // namespace sliceprobe
