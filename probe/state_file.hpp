#pragma once

#include "model/capacity/hold.hpp"

namespace sliceprobe {

/// The only file that the probe ever writes. Replaces it whole, and never follows a link in its place.
void write_holds(const std::string& path, const Holds& holds);

}  // namespace sliceprobe
