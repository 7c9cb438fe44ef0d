#include "parsers/systemd/unit_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/id_list.hpp"

namespace sliceprobe {
namespace {

// Highest first.
constexpr std::array unit_folders{
    "/etc/systemd/system.control",   "/run/systemd/system.control",  "/run/systemd/transient",
    "/run/systemd/generator.early",  "/etc/systemd/system",          "/etc/systemd/system.attached",
    "/run/systemd/system",           "/run/systemd/system.attached", "/run/systemd/generator",
    "/usr/local/lib/systemd/system", "/lib/systemd/system",          "/usr/lib/systemd/system",
    "/run/systemd/generator.late"};
constexpr std::array keys{"AllowedCPUs", "AllowedMemoryNodes", "MemoryMax",
                          "MemoryLimit", "MemoryHigh",         "CPUQuota"};

// Far above any real unit; each one merges whole sets.
constexpr std::size_t most_assignments = 1000;

// The kernel rounds limits down to pages. Their size is not in the host's files, and this is the usual one.
constexpr Bytes page{4096};

// One or more terms such as `1.5G`, to base 1024.
Bytes parse_size(std::string_view text, const Place& place) {
    constexpr std::string_view suffixes = "BKMGTPE";
    Bytes size;
    for (auto rest = text; !rest.empty(); rest = trim(rest)) {
        const auto number = rest.substr(0, rest.find_first_not_of("0123456789."));
        rest = trim(rest.substr(number.size()));
        const auto power = rest.empty() ? 0 : suffixes.find(rest.front());
        if (number.empty() || power == std::string_view::npos) {
            throw Error(place, text, "not bytes, K, M, G or T, a percentage or infinity");
        }
        rest.remove_prefix(rest.empty() ? 0 : 1);
        size += Bytes{parse_decimal(number, std::uint64_t{1} << (10 * power), place).rounded_down};
    }
    return size;
}

std::uint64_t hundredths_of_percent(std::string_view text, const Place& place) {
    if (!text.ends_with('%')) throw Error(place, text, "not a percentage such as 550%");
    return parse_decimal(text.substr(0, text.size() - 1), 100, place).rounded_down;
}

void set_memory(std::optional<Sourced<Bytes>>& setting, std::string_view text, Bytes memory,
                const Place& place) {
    setting.reset();
    if (text.empty() || text == "infinity") return;
    Bytes size;
    if (text.ends_with('%')) {
        const auto share = hundredths_of_percent(text, place);
        if (share > 10000) throw Error(place, text, "more than 100%");
        size = {scaled(memory.count, share, 10000)};
    } else {
        size = parse_size(text, place);
    }
    if (size == Bytes{}) throw Error(place, text, "systemd ignores a limit of zero");
    if (size < beyond_any_memory) setting = {size.rounded_down_to(page), std::string(place.path)};
}

void set_quota(std::optional<Sourced<CpuPercent>>& setting, std::string_view text, const Place& place) {
    setting.reset();
    if (text.empty()) return;
    const auto share = hundredths_of_percent(text, place);
    if (share == 0) throw Error(place, text, "systemd ignores a quota of zero");
    setting = {share / 100, std::string(place.path)};
}

// systemd adds each list to the earlier ones, and only an empty value starts afresh.
template <class Set>
void extend(std::optional<Sourced<Set>>& setting, std::string text, const Place& place) {
    std::erase_if(text, [](char c) { return c == '"' || c == '\''; });
    const auto ids = typed_list<Set>(text, place);
    if (ids.empty()) return setting.reset();
    setting = {setting ? setting->value | ids : ids, std::string(place.path)};
}

}  // namespace

std::vector<File> read_unit_files(const FileSource& source, const std::string& unit) {
    // Descriptions and comments can name the host. Blank lines keep each setting on its line number.
    const auto settings_alone = [](const File& file) {
        std::string text = "[Slice]";
        std::size_t line = 1;
        for (const auto& assignment : parse_unit_assignments(file)) {
            text.append(assignment.line - std::exchange(line, assignment.line), '\n');
            text += fmt::format("{}={}", assignment.key, assignment.value);
        }
        return text + '\n';
    };
    const auto read = [&](const std::string& path) {
        return source.read_redacted(path, FileSource::usual_limit, settings_alone);
    };
    std::vector<File> files;
    for (const char* folder : unit_folders) {
        if (auto file = read(fmt::format("{}/{}", folder, unit))) {
            files.push_back(std::move(*file));
            break;
        }
    }
    std::map<std::string, std::string> drop_ins;  // By name; the first of a name wins.
    for (const std::string& owner : {unit, std::string("slice")}) {
        for (const char* folder : unit_folders) {
            const auto path = fmt::format("{}/{}.d", folder, owner);
            for (const auto& name : source.list(path, Entries::files)) {
                if (name.ends_with(".conf") && !name.starts_with('.')) {
                    drop_ins.emplace(name, fmt::format("{}/{}", path, name));
                }
            }
        }
    }
    for (const auto& entry : drop_ins) {
        if (auto file = read(entry.second)) files.push_back(std::move(*file));
    }
    return files;
}

std::vector<UnitAssignment> parse_unit_assignments(const File& file) {
    std::vector<UnitAssignment> assignments;
    bool in_slice = false;
    std::string joined;
    auto rest = file.typed_text();
    for (std::size_t number = 1; !rest.empty() || !joined.empty(); ++number) {
        const auto piece = trim(take_line(rest));
        if (piece.starts_with('#') || piece.starts_with(';')) continue;
        joined += piece;
        if (piece.ends_with('\\')) {
            joined.back() = ' ';
            continue;
        }
        const std::string line = std::exchange(joined, {});
        if (line.starts_with('[')) in_slice = trim(line) == "[Slice]";
        std::string_view value = line;
        const auto key = trim(take_until(value, '='));
        if (in_slice && line.find('=') != std::string::npos && std::ranges::count(keys, key) != 0) {
            assignments.push_back({std::string(key), std::string(trim(value)), number});
        }
        if (assignments.size() > most_assignments)
            throw Error(file.place(number), "above the limit of 1000 settings");
    }
    return assignments;
}

UnitSettings parse_unit_settings(const std::vector<File>& files, Bytes memory) {
    UnitSettings settings;
    std::optional<Sourced<Bytes>> memory_limit;
    for (const auto& file : files) {
        for (const auto& [key, value, line] : parse_unit_assignments(file)) {
            const Place place = file.place(line, key);
            if (key == "AllowedCPUs") extend(settings.cpus, value, place);
            if (key == "AllowedMemoryNodes") extend(settings.mems, value, place);
            if (key == "MemoryMax") set_memory(settings.memory_max, value, memory, place);
            if (key == "MemoryLimit") set_memory(memory_limit, value, memory, place);
            if (key == "MemoryHigh") set_memory(settings.memory_high, value, memory, place);
            if (key == "CPUQuota") set_quota(settings.quota, value, place);
        }
    }
    if (!settings.memory_max) settings.memory_max = memory_limit;
    return settings;
}

}  // namespace sliceprobe
