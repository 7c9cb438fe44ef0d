#pragma once

#include <nlohmann/json.hpp>

#include "base/file.hpp"

namespace sliceprobe {

/// Refuses malformed JSON, and JSON nested more than 32 deep before memory is spent on it.
nlohmann::json parse_json(const File& file);

// For a caller that takes the parser's events itself.
void check_json_depth(const File& file, int depth);
[[noreturn]] void refuse_json(const File& file, const std::exception& error);

}  // namespace sliceprobe
