#pragma once

#include <nlohmann/json.hpp>

#include "base/file.hpp"

namespace sliceprobe {

/// Refuses malformed JSON, JSON nested more than 32 deep, and more than 10,000 objects. Where `keep` is
/// given, only what it accepts becomes part of the result.
nlohmann::json parse_json(const File& file, const nlohmann::json::parser_callback_t& keep = {});

/// One line that holds `content`, a version and a digest, for files that our programs leave for each other.
std::string sealed(const nlohmann::json& content);

/// The content of such a line. Null for any text that is cut short, damaged or of another version.
nlohmann::json unsealed(const std::string& text);

/// What the library says is wrong, without its own error number.
std::string_view reason_of(const nlohmann::json::exception& error);

}  // namespace sliceprobe
