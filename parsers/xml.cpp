#include "parsers/xml.hpp"

#include <fmt/format.h>

namespace sliceprobe {
namespace {

constexpr int most_xml_levels = 64;

struct DepthCheck : pugi::xml_tree_walker {
    bool for_each(pugi::xml_node& /*node*/) override { return depth() < most_xml_levels; }
};

[[noreturn]] void refuse_depth(const File& file) {
    throw Error(file.place(), fmt::format("XML nested deeper than the limit of {} levels", most_xml_levels));
}

[[noreturn]] void refuse_xml(const File& file, std::size_t offset, std::string_view reason) {
    throw Error(file.place(), fmt::format("malformed or truncated XML at byte {}: {}", offset, reason));
}

pugi::xml_node load_span(pugi::xml_document& document, File& file, std::size_t start, std::size_t end) {
    const auto result = document.load_buffer_inplace(file.text.data() + start, end - start);
    DepthCheck check;
    if (!document.traverse(check)) refuse_depth(file);
    if (!result) refuse_xml(file, start + result.offset, result.description());
    return document.document_element();
}

// A table or an error message is what the command prints when it is called wrongly.
void refuse_plain_text(const File& file, const XmlKind& kind) {
    auto text = file.value();
    if (text.empty())
        throw Error(file.place(),
                    fmt::format("empty or truncated; it must be the XML that '{}' prints", kind.command));
    if (text.substr(0, 4).find('<') != std::string_view::npos) return;
    throw Error(file.place(), take_line(text),
                fmt::format("not XML; it must be what '{}' prints", kind.command));
}

void require_root(const File& file, std::string_view name, const XmlKind& kind) {
    if (name == kind.root) return;
    throw Error(file.place(), name,
                fmt::format("the wrong kind of document; '{}' prints a {}", kind.command, kind.root));
}

struct Tag {
    std::size_t start;
    std::size_t end;
    int step;  ///< What it adds to the depth.
};

// Passes over character data, comments and declarations.
std::optional<Tag> next_tag(std::string_view text, std::size_t from) {
    for (auto start = text.find('<', from); start != std::string_view::npos; start = text.find('<', from)) {
        const auto rest = text.substr(start);
        std::string_view closer = rest.starts_with("<![CDATA[") ? "]]>" : ">";
        if (rest.starts_with("<!--")) closer = "-->";
        const auto close = text.find(closer, start);
        if (close == std::string_view::npos) break;
        from = close + closer.size();
        if (rest[1] == '/') return Tag{start, from, -1};
        if (rest[1] != '!' && rest[1] != '?') return Tag{start, from, text[close - 1] == '/' ? 0 : 1};
    }
    return std::nullopt;
}

}  // namespace

pugi::xml_node load_xml(pugi::xml_document& document, File& file, const XmlKind& kind) {
    refuse_plain_text(file, kind);
    const auto element = load_span(document, file, 0, file.text.size());
    require_root(file, element.name(), kind);
    if (!element.next_sibling().empty()) throw Error(file.place(), "holds more than one document");
    return element;
}

void for_each_xml_child(File& file, const XmlKind& kind, const std::function<void(pugi::xml_node)>& visit) {
    refuse_plain_text(file, kind);
    const std::string_view text = file.text;
    const auto require_tag = [&](std::size_t from) {
        const auto tag = next_tag(text, from);
        if (!tag) refuse_xml(file, text.size(), "the document ends too early");
        return *tag;
    };
    Tag tag = require_tag(0);
    require_root(file, text.substr(tag.start + 1, text.find_first_of(" \t\r\n/>", tag.start) - tag.start - 1),
                 kind);
    std::size_t start = 0;
    for (int depth = tag.step; depth > 0;) {
        tag = require_tag(tag.end);
        if (depth == 1) start = tag.start;
        depth += tag.step;
        if (depth > most_xml_levels) refuse_depth(file);
        if (depth != 1) continue;
        pugi::xml_document document;
        visit(load_span(document, file, start, tag.end));
    }
    if (next_tag(text, tag.end)) throw Error(file.place(), "holds more than one document");
}

std::string_view text_at(pugi::xml_node node, const char* path) {
    return trim(node.first_element_by_path(path).text().get());
}

}  // namespace sliceprobe
