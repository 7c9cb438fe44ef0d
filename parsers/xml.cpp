#include "parsers/xml.hpp"

#include <fmt/format.h>

namespace sliceprobe {
namespace {

constexpr int most_xml_levels = 64;

struct DepthCheck : pugi::xml_tree_walker {
    bool for_each(pugi::xml_node& /*node*/) override { return depth() < most_xml_levels; }
};

}  // namespace

pugi::xml_node load_xml(pugi::xml_document& document, File& file, const XmlKind& kind) {
    // A table or an error message is what a command prints when it is called wrongly.
    const std::string first_line(file.value().substr(0, std::min<std::size_t>(file.value().find('\n'), 200)));
    const auto result = document.load_buffer_inplace(file.text.data(), file.text.size(),
                                                     pugi::parse_default | pugi::parse_embed_pcdata);
    if (result.status == pugi::status_no_document_element)
        throw Error(file.place(), first_line,
                    fmt::format("not XML, or truncated; it must be what '{}' prints", kind.command));
    if (DepthCheck check; !document.traverse(check))
        throw Error(file.place(),
                    fmt::format("XML nested deeper than the limit of {} levels", most_xml_levels));
    if (!result)
        throw Error(file.place(), fmt::format("malformed or truncated XML at byte {}: {}", result.offset,
                                              result.description()));
    const auto element = document.document_element();
    if (element.name() != kind.root)
        throw Error(file.place(), element.name(),
                    fmt::format("the wrong kind of document; '{}' prints a {}", kind.command, kind.root));
    if (!element.next_sibling().empty()) throw Error(file.place(), "holds more than one document");
    return element;
}

std::string_view text_at(pugi::xml_node node, const char* path) {
    return trim(node.first_element_by_path(path).text().get());
}

}  // namespace sliceprobe
