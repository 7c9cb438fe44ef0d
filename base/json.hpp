#pragma once

#include <nlohmann/json.hpp>

#include "base/file.hpp"

namespace sliceprobe {

/// Refuses malformed JSON, and JSON nested more than 32 deep before memory is spent on it.
nlohmann::json parse_json(const File& file);

}  // namespace sliceprobe
