#include "parsers/settings/dialect.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

namespace sliceprobe {
namespace {

constexpr std::size_t longest_pattern = 255;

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

std::string_view parse_value(std::string_view text, const Place& place) {
    if (!text.starts_with('"') && !text.starts_with('\'')) return without_comment(text);
    const auto close = text.find(text.front(), 1);
    if (close == std::string_view::npos) throw Error(place, text, "the quote is not closed");
    if (!without_comment(trim(text.substr(close + 1))).empty())
        throw Error(place, text, "text follows the closing quote");
    return text.substr(1, close - 1);
}

std::string parse_section(std::string_view line, const Place& place) {
    const auto header = without_comment(line);
    auto inner = header.ends_with(']') ? header.substr(1, header.size() - 2) : "";
    const bool is_host = lower_case(take_word(inner)) == "host";
    const auto pattern = parse_value(trim(inner), place);
    if (!is_host || pattern.empty()) throw Error(place, line, "a section must be [host NAME]");
    if (pattern.find_first_of(" \t,") != std::string_view::npos || pattern.size() > longest_pattern) {
        throw Error(place, line, "a section takes one name or pattern, of at most 255 bytes");
    }
    return std::string(pattern);
}

}  // namespace

bool Setting::applies_to(const std::string& host) const {
    return hosts.empty() || (!host.empty() && ::fnmatch(hosts.c_str(), host.c_str(), FNM_CASEFOLD) == 0);
}

std::vector<Setting> parse_settings(const File& file) {
    std::vector<Setting> settings;
    std::string hosts;
    bool section_isolates = false;
    auto rest = file.typed_text();
    for (std::size_t number = 1; !rest.empty(); ++number) {
        const auto line = trim(take_line(rest));
        if (line.empty() || starts_comment(line)) continue;
        if (line.starts_with('[')) {
            hosts = parse_section(line, file.place(number));
            section_isolates = false;
            continue;
        }
        auto value = line;
        std::string key = lower_case(trim(take_until(value, '=')));
        if (key.empty() || line.find('=') == std::string_view::npos) {
            throw Error(file.place(number), line, "not 'key = value'");
        }
        std::ranges::replace(key, '_', '-');
        value = parse_value(trim(value), file.place(number, key));
        // A second list could be meant to add to the first, and overriding it would offer those CPUs.
        if (key == "isolate" && std::exchange(section_isolates, true)) {
            throw Error(file.place(number, key), value, "set twice in one section; put all CPUs in one list");
        }
        settings.push_back({hosts, std::move(key), std::string(value), number});
    }
    return settings;
}

}  // namespace sliceprobe
