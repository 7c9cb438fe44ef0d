#pragma once

#include <pugixml.hpp>

#include "base/file.hpp"

namespace sliceprobe {

/// What a document must be, and the command that prints one, for messages.
struct XmlKind {
    std::string_view root;
    std::string_view command;
};

/// The root element. The document keeps pointing into the file's text.
pugi::xml_node load_xml(pugi::xml_document& document, File& file, const XmlKind& kind);

/// The text of the first element at `path`. Of an attribute that was reported twice, oned uses the first too.
std::string_view text_at(pugi::xml_node node, const char* path);

}  // namespace sliceprobe
