#include "parsers/settings/dialect.hpp"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <optional>

namespace sliceprobe {
namespace {

std::optional<std::string_view> ascii_for(boost::locale::utf::code_point point) {
    const auto within = [point](unsigned first, unsigned last) { return point >= first && point <= last; };
    if (point == 0xa0 || within(0x2000, 0x200a) || point == 0x202f || point == 0x3000) return " ";
    if (point == 0xad || within(0x200b, 0x200f) || point == 0x2060 || point == 0xfeff) return "";
    if (within(0x2010, 0x2015) || point == 0x2212) return "-";
    if (within(0x2018, 0x201b)) return "'";
    if (within(0x201c, 0x201f) || point == 0xab || point == 0xbb) return "\"";
    return std::nullopt;
}

bool starts_comment(std::string_view text) {
    return text.starts_with('#') || text.starts_with(';');
}

// A comment starts at the beginning or after white space.
std::string_view without_comment(std::string_view text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (starts_comment(text.substr(i)) && (i == 0 || text[i - 1] == ' ' || text[i - 1] == '\t')) {
            return trim(text.substr(0, i));
        }
    }
    return text;
}

// A header that has lost its first bracket counts too. Otherwise the lines below it would go to the section
// above.
bool is_meant_as_header(std::string_view line) {
    if (line.starts_with('[')) return true;
    line = without_comment(line);
    return line.find('=') == std::string_view::npos &&
           (line.ends_with(']') || lower_case(line.substr(0, 5)) == "host ");
}

void read_header(DialectLine& line, std::string_view text, const File& file) {
    line.kind = DialectLine::Kind::header;
    auto inner = without_comment(text);
    const bool opened = inner.starts_with('[');
    if (opened) inner.remove_prefix(1);
    const bool closed = inner.ends_with(']');
    if (closed) inner.remove_suffix(1);
    line.value = trim(inner);
    if (!opened || !closed) {
        throw Error(file.place(line.number), text, "a section's header must stand alone, between [ and ]");
    }
}

void read_assignment(DialectLine& line, std::string_view text, std::string_view raw, const File& file) {
    auto value = text;
    line.key = lower_case(trim(take_until(value, '=')));
    if (line.key.empty() || text.find('=') == std::string_view::npos) {
        throw Error(file.place(line.number), text, "not 'key = value'");
    }
    std::ranges::replace(line.key, '_', '-');
    const Place place = file.place(line.number, line.key);
    line.verbatim = line.value = unquoted(trim(value), place);
    if (raw == text) return;
    take_until(raw, '=');
    // Typographic quotes and spaces around a value are never part of it.
    if (const auto kept = unquoted(trim(raw), place); plain_typography(kept) == line.value)
        line.verbatim = kept;
}

}  // namespace

std::string plain_typography(std::string_view text) {
    std::string plain;
    plain.reserve(text.size());
    for (const auto* next = text.begin(); next != text.end();) {
        const auto* start = next;
        const auto ascii = ascii_for(boost::locale::utf::utf_traits<char>::decode(next, text.end()));
        if (!ascii) next = start + 1;
        plain += ascii.value_or(std::string_view(start, 1));
    }
    return plain;
}

std::string_view unquoted(std::string_view text, const Place& place) {
    if (!text.starts_with('"') && !text.starts_with('\'')) return without_comment(text);
    const auto close = text.find(text.front(), 1);
    if (close == std::string_view::npos) throw Error(place, text, "the quote is not closed");
    if (!without_comment(trim(text.substr(close + 1))).empty())
        throw Error(place, text, "text follows the closing quote");
    return text.substr(1, close - 1);
}

std::vector<DialectLine> parse_dialect(const File& file) {
    // A file with this many faults is not of this dialect at all, and their messages would fill the memory.
    constexpr std::size_t most_bad_lines = 10'000;
    std::vector<DialectLine> lines;
    std::size_t faults = 0;
    auto rest = file.typed_text();
    for (std::size_t number = 1; !rest.empty(); ++number) {
        const auto raw = trim(take_line(rest));
        const std::string plain = plain_typography(raw);
        const auto text = trim(plain);
        if (text.empty() || starts_comment(text)) continue;
        DialectLine& line = lines.emplace_back(DialectLine{.number = number});
        try {
            if (is_meant_as_header(text)) {
                read_header(line, text, file);
            } else {
                read_assignment(line, text, raw, file);
            }
        } catch (const Error& error) {
            line.fault = error.what();
            if (++faults < most_bad_lines) continue;
            throw Error(std::ranges::find_if(lines, [](const auto& l) { return !l.fault.empty(); })->fault);
        }
    }
    return lines;
}

}  // namespace sliceprobe
