#pragma once

#include "model/host/applied.hpp"

namespace sliceprobe {

/// The text of `Applied::file`.
std::string as_json(const Applied& applied);

}  // namespace sliceprobe
