#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "parsers/settings/settings_file.hpp"

namespace sliceprobe {
namespace {

constexpr auto nowhere = std::string_view::npos;

// What is wrong with the inside of one pair of brackets, if anything.
const char* fault_in_brackets(std::string_view set) {
    if (set.starts_with('!') || set.starts_with('^')) set.remove_prefix(1);
    const bool numbers = set.find_first_not_of("0123456789-.:") == nowhere;
    if (numbers && set.find_first_of(".:") != nowhere) return "write a range of digits as [1-8]";
    if (numbers && std::ranges::count(set, '-') == 1 && set.size() > 3 && set.front() != '-' &&
        set.back() != '-') {
        return "[ ] stands for one character, not for a range of numbers; use [0-9], ? or several sections";
    }
    for (std::size_t i = 1; i + 1 < set.size(); ++i) {
        if (set[i] == '-' && set[i - 1] > set[i + 1]) return "a range between [ ] is reversed";
    }
    return nullptr;
}

const char* fault_in_pattern(std::string_view pattern) {
    if (pattern.find_first_of(" \t,") != nowhere && pattern.find('{') == nowhere) {
        return "a section takes one name or pattern";
    }
    if (pattern.size() > 255) return "a section takes one name or pattern, of at most 255 bytes";
    if (pattern.find("-.*") != nowhere) return "not a regular expression: write * for .*";
    for (std::size_t i = 0; i < pattern.size(); ++i) {
        const char c = pattern[i];
        if (c == '\\') {
            if (++i == pattern.size() || pattern[i] == 'd')
                return "a backslash only makes the next sign plain";
        } else if (c == '{' || c == '}') {
            return "braces are not expanded; use [1-8], * or several sections";
        } else if (c == '|') {
            return "'|' does not offer a choice; write one section for each name";
        } else if (std::string_view("()^$+").find(c) != nowhere) {
            return "not a regular expression; the wildcards are *, ? and [0-9]";
        } else if (std::string_view("]\"'#;/").find(c) != nowhere) {
            return "holds a stray bracket, quote or sign that no host's name has";
        } else if (c == '[') {
            const bool named_class = pattern.substr(i).starts_with("[[:");
            const auto close = named_class ? pattern.find("]]", i) + 1 : pattern.find(']', i + 2);
            if (close == nowhere || close == 0) return "a [ is not closed";
            if (const char* fault = fault_in_brackets(pattern.substr(i + 1, close - i - 1))) return fault;
            i = close;
        }
    }
    return nullptr;
}

// Turns a malformed pattern into wildcards. What is in brackets, or is part of a regular expression, becomes
// `*`.
std::string loosened(std::string_view text) {
    std::string loose;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (const auto kind = std::string_view("[{(").find(c); kind != nowhere) {
            i = std::min(text.find(std::string_view("]})")[kind], i), text.size());
            loose += '*';
        } else if (c == '\\' || (c == '.' && text.substr(i + 1).find_first_of("*+") == 0)) {
            ++i;
            loose += '*';
        } else if (c == '+') {
            loose += '*';
        } else if (std::string_view("|#;/]").find(c) != nowhere) {
            loose += ',';
        } else if (std::string_view("})^$\"'").find(c) == nowhere) {
            loose += c;
        }
    }
    return loose;
}

}  // namespace

void check_host_pattern(std::string_view pattern, const Place& place) {
    if (const char* fault = fault_in_pattern(pattern)) throw Error(place, pattern, fault);
}

bool host_matches(const std::string& pattern, const std::string& host) {
    return !host.empty() && ::fnmatch(pattern.c_str(), host.c_str(), FNM_CASEFOLD) == 0;
}

std::vector<std::string> hosts_it_could_mean(std::string_view header) {
    constexpr std::array for_all{"", "default", "defaults", "global", "general", "all", "main", "sliceprobe"};
    const std::string text =
        lower_case(trim(header.substr(std::min(header.find_first_not_of('['), header.size()))));
    std::string_view names = text;
    std::vector<std::string> patterns;
    if (names.starts_with("host")) {
        // `[host7]` may be a name without the keyword, or the keyword without its space.
        if (names.find_first_of(" \t") == nowhere) patterns.push_back(loosened(names));
        names.remove_prefix(names.starts_with("hosts ") || names == "hosts" ? 5 : 4);
        names.remove_prefix(std::min(names.find_first_not_of(" \t:=._-"), names.size()));
    }
    const std::string loose = loosened(names);
    if (header.size() > 4096 || std::ranges::count(for_all, trim(loose)) != 0) return {"*"};
    for (std::string_view rest = loose; !rest.empty();) {
        // A space may have been meant as a dash, so each word may be only the start of a name.
        const auto words = typed_words(take_until(rest, ','));
        for (const auto& word : words) patterns.push_back(words.size() > 1 ? word + '*' : word);
    }
    return patterns.empty() ? std::vector<std::string>{"*"} : patterns;
}

}  // namespace sliceprobe
