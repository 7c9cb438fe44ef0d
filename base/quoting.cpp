#include "base/quoting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cctype>

namespace sliceprobe {
namespace {

namespace utf = boost::locale::utf;

bool is_harmless(utf::code_point point) {
    const auto within = [point](unsigned first, unsigned last) { return point >= first && point <= last; };
    const bool control = point < 0x20 || within(0x7f, 0x9f);
    const bool reorders_lines = within(0x2028, 0x202e) || within(0x2066, 0x2069);
    const bool forbidden_in_xml = within(0xfffe, 0xffff);
    return utf::is_valid_codepoint(point) && !control && !reorders_lines && !forbidden_in_xml;
}

}  // namespace

std::string printable(std::string_view text) {
    std::string result;
    const auto* next = text.begin();
    while (next != text.end()) {
        const auto* start = next;
        if (is_harmless(utf::utf_traits<char>::decode(next, text.end()))) {
            result.append(start, next);
        } else {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
            next = start + 1;
        }
    }
    return result;
}

std::string shell_word(std::string_view text) {
    const auto is_plain = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
               std::string_view("%+,-./:=@_").find(c) != std::string_view::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
    std::string word = "'";
    for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return word + "'";
}

}  // namespace sliceprobe
