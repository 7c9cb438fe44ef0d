#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"

namespace sliceprobe {

/// One line of a settings or layout file that is neither blank nor a comment.
struct DialectLine {
    enum class Kind { header, assignment };

    Kind kind = Kind::assignment;  ///< Of a line with a fault: what it was probably meant to be.
    std::size_t number = 0;
    std::string key;       ///< Of an assignment: in lower case, with dashes.
    std::string value;     ///< Of an assignment: without quotes. Of a header: what is between its brackets.
    std::string verbatim;  ///< The value with its typographic characters left in, for a path.
    std::string fault;     ///< Why the line cannot be read, with the file and the line. Otherwise empty.
};

/// Never throws for one bad line, so that the caller can decide whom it concerns.
std::vector<DialectLine> parse_dialect(const File& file);

/// With the spaces, quotes and dashes of word processors and web pages turned into those of ASCII.
std::string plain_typography(std::string_view text);

/// Without the quotes around it, if it has them, and without a comment after it.
std::string_view unquoted(std::string_view text, const Place& place);

}  // namespace sliceprobe
