#include "parsers/settings/settings_file.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "parsers/settings/dialect.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t most_faults = 20;

SettingsFile::HostSection section_of(const DialectLine& line, const File& file) {
    const Place place = file.place(line.number);
    try {
        if (!line.fault.empty()) throw Error(line.fault + "; write [host NAME]");
        std::string_view rest = line.value;
        const bool is_host = lower_case(take_word(rest)) == "host";
        const auto pattern = unquoted(trim(rest), place);
        if (!is_host || pattern.empty())
            throw Error(place, '[' + line.value + ']', "a section must be [host NAME]");
        check_host_pattern(pattern, place);
        return {.line = line.number, .patterns = {std::string(pattern)}};
    } catch (const Error& error) {
        return {.line = line.number, .patterns = hosts_it_could_mean(line.value), .faults = {error.what()}};
    }
}

SettingsFile::Assignment assignment_of(const DialectLine& line, const File& file) {
    if (!line.fault.empty()) throw Error(line.fault);
    const Place place = file.place(line.number, line.key);
    if (line.key == "config") throw Error(place, "one settings file cannot name another");
    const Key* key = find_key(line.key);
    if (key == nullptr) throw Error(place, "unknown key; the keys are the long options of 'probe --help'");

    std::string value = key->is_path ? line.verbatim : line.value;
    // The runner's working folder means nothing to an administrator.
    if (key->is_path && !value.empty() && !value.starts_with('/') && value != "-") {
        value.insert(0, file.path.substr(0, file.path.rfind('/') + 1));
    }
    if (key->check != nullptr) {
        key->check(value, place);
    } else if (key->set == nullptr) {
        RunOptions().set(key->spec, value, place);
    } else {
        Settings trial;
        key->set(trial, value, place);
    }
    return {key, std::move(value), line.number};
}

void add_line(SettingsFile::HostSection& section, const DialectLine& line, const File& file) {
    if (section.faults.size() == most_faults) return;
    try {
        auto assignment = assignment_of(line, file);
        const std::string_view name = assignment.key->spec.name;
        // A second list could be meant to add to the first, and overriding it would offer those CPUs.
        if (name == "isolate" && section.assignments.contains(name)) {
            throw Error(file.place(line.number, name), line.value,
                        "set twice in one section; put all CPUs in one list");
        }
        // A key that may be repeated adds to its list, as its option does.
        if (assignment.key->spec.repeats && section.assignments.contains(name)) {
            assignment.value =
                std::move(section.assignments[name].value.append(",").append(assignment.value));
        }
        assignment.stands_apart =
            !section.assignments.empty() && std::ranges::all_of(section.assignments, [&](const auto& entry) {
                return entry.second.stands_apart || entry.second.line + 1 < line.number;
            });
        section.assignments[name] = std::move(assignment);
    } catch (const Error& error) {
        section.faults.emplace_back(error.what());
    }
}

}  // namespace

SettingsFile::SettingsFile(const File& file) : path_(file.path), sections_(1) {
    for (const auto& line : parse_dialect(file)) {
        if (const auto successor = successor_of(line.key); !successor.empty() && line.fault.empty()) {
            if (!line.value.empty() && retired_.size() < most_faults)
                retired_.push_back(fmt::format("{}:{}: {}: retired, and ignored; {}", path_, line.number,
                                               line.key, successor));
            continue;
        }
        if (line.kind == DialectLine::Kind::assignment) {
            add_line(sections_.back(), line, file);
            continue;
        }
        const auto& patterns = sections_.emplace_back(section_of(line, file)).patterns;
        if (patterns.size() == 1 && patterns[0].find_first_of("*?[\\") == std::string::npos) {
            by_name_.emplace(lower_case(patterns[0]), sections_.size() - 1);
        } else {
            with_wildcards_.push_back(sections_.size() - 1);
        }
    }
}

std::vector<std::size_t> SettingsFile::sections_for(const std::string& host) const {
    const std::string name = lower_case(plain_typography(host));
    std::vector<std::size_t> positions{0};
    for (auto [at, end] = by_name_.equal_range(name); at != end; ++at) positions.push_back(at->second);
    const auto matches = [&](const std::string& pattern) { return host_matches(pattern, name); };
    for (const auto position : with_wildcards_) {
        if (std::ranges::any_of(sections_[position].patterns, matches)) positions.push_back(position);
    }
    std::ranges::sort(positions);
    return positions;
}

std::vector<const SettingsFile::HostSection*> SettingsFile::unused_sections(
    const std::vector<std::string>& hosts) const {
    std::vector<const HostSection*> unused{nullptr};
    for (std::size_t i = 1; i < sections_.size(); ++i) unused.push_back(&sections_[i]);
    for (const auto& host : hosts) {
        for (const auto position : sections_for(host)) unused[position] = nullptr;
    }
    std::erase(unused, nullptr);
    return unused;
}

void SettingsFile::refuse_faults() const {
    for (const auto& section : sections_) {
        if (!section.faults.empty()) throw Error(section.faults.front());
    }
}

std::vector<std::string> SettingsFile::doubts(SettingsRole role) const {
    const HostSection& last = sections_.back();
    std::vector<std::string> doubts = retired_;
    std::ranges::move(idle_lines(role), std::back_inserter(doubts));
    if (last.patterns.size() != 1 || last.patterns.front() == "*") return doubts;
    for (const auto& [name, assignment] : last.assignments) {
        const auto sets_it = [&key = name](const HostSection& section) {
            return section.line != 0 && section.assignments.contains(key);
        };
        if (!assignment.stands_apart || std::ranges::count_if(sections_, sets_it) > 1) continue;
        doubts.push_back(
            fmt::format("{}:{}: {}: applies only to the section [host {}] above it; for every host, move it "
                        "above the first section",
                        path_, assignment.line, name, last.patterns.front()));
    }
    return doubts;
}

std::string SettingsFile::idle_text(const Assignment& line, SettingsRole role) const {
    return fmt::format("{}:{}: {}: has no effect here; {}", path_, line.line, line.key->spec.name,
                       why_idle(*line.key, role));
}

std::vector<std::string> SettingsFile::idle_lines(SettingsRole role) const {
    std::vector<std::string> idle;
    for (const auto& section : sections_) {
        for (const auto& [name, line] : section.assignments) {
            if (!why_idle(*line.key, role).empty() && idle.size() < most_faults)
                idle.push_back(idle_text(line, role));
        }
    }
    return idle;
}

std::string SettingsFile::drop_faults() {
    std::string first;
    for (auto& section : sections_) {
        if (first.empty() && !section.faults.empty()) first = section.faults.front();
        section.faults.clear();
    }
    return first;
}

std::map<std::string_view, SettingsFile::Assignment> SettingsFile::lines_for(const std::string& host) const {
    const auto own = sections_.front().assignments.find("host");
    const bool names_itself = host.empty() && own != sections_.front().assignments.end();
    std::map<std::string_view, Assignment> lines;
    std::map<std::string, std::string> isolated_by_pattern;
    for (const auto position : sections_for(names_itself ? own->second.value : host)) {
        const HostSection& section = sections_[position];
        if (!section.faults.empty()) throw Error(section.faults.front());
        for (const auto& [key, assignment] : section.assignments) lines[key] = assignment;
        // A section that stands twice is one section, and a CPU that either part isolates stays isolated.
        if (section.patterns.empty() || !section.assignments.contains("isolate")) continue;
        std::string& list = isolated_by_pattern[lower_case(section.patterns.front())];
        std::string& value = lines["isolate"].value;
        value = list.append(list.empty() || value.empty() ? "" : ", ").append(value);
    }
    return lines;
}

Settings SettingsFile::for_host(const std::string& host) const {
    Settings settings{.file = path_};
    for (const auto& [name, line] : lines_for(host)) {
        if (line.key->set != nullptr) line.key->set(settings, line.value, {path_, line.line, name});
    }
    if (!host.empty()) settings.host = host;
    return settings;
}

RunOptions SettingsFile::options_for(const std::string& host) const {
    RunOptions options;
    for (const auto& [name, line] : lines_for(host)) {
        if (line.key->set == nullptr) options.set(line.key->spec, line.value, {path_, line.line, name});
    }
    return options;
}

}  // namespace sliceprobe
