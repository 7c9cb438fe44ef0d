#include "parsers/systemd/unit_file.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/id_list.hpp"

namespace sliceprobe {
namespace {

constexpr std::array keys{"AllowedCPUs",   "AllowedMemoryNodes", "MemoryMax", "MemoryLimit",
                          "MemoryHigh",    "CPUQuota",           "MemoryMin", "MemoryLow",
                          "MemorySwapMax", "MemoryZSwapMax"};

// The right spelling, or null.
const char* key_like(std::string_view key) {
    const auto* const found =
        std::ranges::find(keys, lower_case(key), [](const char* name) { return lower_case(name); });
    return found == keys.end() ? nullptr : *found;
}

// The lines that bear on capacity, or were meant to.
void for_each_setting(const File& file, const std::function<void(const UnitLine&)>& visit) {
    constexpr std::size_t most = 1000;  // Far above any real unit. Each line can merge whole sets.
    std::size_t count = 0;
    for_each_unit_line(file, [&](const UnitLine& line) {
        if (line.key.size() >= 20 || key_like(line.key) == nullptr) return;
        if (++count > most) throw Error(file.place(line.number), "above the limit of 1000 settings");
        visit(line);
    });
}

// The kernel rounds limits down to pages. Their size is not in the host's files, and this is the usual one.
constexpr Bytes page{4096};

// One or more terms such as `1.5G`, to base 1024.
Bytes parse_size(std::string_view text, const Place& place) {
    constexpr std::string_view suffixes = "BKMGTPE";
    Bytes size;
    for (auto rest = text; !rest.empty(); rest = trim(rest)) {
        if (rest.starts_with('+')) rest.remove_prefix(1);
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

std::optional<std::uint64_t> hundredths_of_percent(std::string_view text, const Place& place) {
    if (text.starts_with('+')) text.remove_prefix(1);
    for (const auto& [sign, unit] :
         {std::pair<std::string_view, unsigned>{"%", 100}, {"\u2030", 10}, {"\u2031", 1}}) {
        if (text.ends_with(sign))
            return parse_decimal(text.substr(0, text.size() - sign.size()), unit, place).rounded_down;
    }
    return std::nullopt;
}

void set_memory(std::optional<Sourced<Bytes>>& setting, std::string_view text, Bytes memory,
                const Place& place) {
    setting.reset();
    if (text.empty() || text == "infinity") return;
    Bytes size;
    if (const auto hundredths = hundredths_of_percent(text, place)) {
        if (*hundredths > 10000) throw Error(place, text, "more than 100%");
        size = {scaled(memory.count, *hundredths, 10000)};
    } else {
        size = parse_size(text, place);
    }
    if (size == Bytes{}) throw Error(place, text, "systemd ignores a limit of zero");
    if (size < beyond_any_memory) setting = {size.rounded_down_to(page), std::string(place.path)};
}

void set_quota(std::optional<Sourced<CpuPercent>>& setting, std::string_view text, const Place& place) {
    setting.reset();
    if (text.empty()) return;
    const auto hundredths = hundredths_of_percent(text, place);
    if (!hundredths) throw Error(place, text, "not a percentage such as 550%");
    if (*hundredths == 0) throw Error(place, text, "systemd ignores a quota of zero");
    setting = {*hundredths / 100, std::string(place.path)};
}

// systemd adds each list to the earlier ones, and only an empty value starts afresh.
template <class Set>
void extend(std::optional<Sourced<Set>>& setting, std::string text, const Place& place) {
    std::erase_if(text, [](char c) { return c == '"' || c == '\''; });
    const auto ids = typed_list<Set>(text, place);
    if (ids.empty()) return setting.reset();
    setting = {setting ? setting->value | ids : ids, std::string(place.path)};
}

class SettingsReader {
public:
    explicit SettingsReader(Bytes memory) : memory_(memory) {}

    // A value that systemd skips is an error, since its author meant a limit, unless a later line
    // replaces it.
    void read(const File& file, const UnitLine& line) {
        const Place place = file.place(line.number, line.key);
        const char* key = key_like(line.key);
        if (const bool in_slice = line.section == "[Slice]"; key != line.key || !in_slice) {
            const auto reason =
                in_slice ? fmt::format("systemd knows only {}", key) : "not in a [Slice] section";
            settings_.skipped.emplace_back(Error(place, reason).what());
            return;
        }
        settings_.named.insert(key);
        try {
            assign(key, std::string(line.value), place);
            if (!line.key.starts_with("Allowed") || line.value.empty()) faults_.erase(key);
        } catch (const Error& error) {
            faults_.emplace(key, error);
        }
    }

    UnitSettings result() && {
        const bool newer = settings_.memory_max || settings_.memory_high || !protections_.empty();
        if (newer && memory_limit_ && !settings_.memory_max) {
            settings_.skipped.push_back(memory_limit_->file +
                                        ": MemoryLimit is ignored beside the newer memory settings");
        }
        if (newer) faults_.erase("MemoryLimit");
        if (!faults_.empty()) throw Error(faults_.begin()->second);
        if (!newer) settings_.memory_max = memory_limit_;
        return std::move(settings_);
    }

private:
    void assign(const std::string& key, const std::string& value, const Place& place) {
        if (key == "AllowedCPUs") return extend(settings_.cpus, value, place);
        if (key == "AllowedMemoryNodes") return extend(settings_.mems, value, place);
        if (key == "MemoryMax") return set_memory(settings_.memory_max, value, memory_, place);
        if (key == "MemoryLimit") return set_memory(memory_limit_, value, memory_, place);
        if (key == "MemoryHigh") return set_memory(settings_.memory_high, value, memory_, place);
        if (key == "CPUQuota") return set_quota(settings_.quota, value, place);
        const bool is_default = key.ends_with("Max") ? value == "infinity"
                                                     : value.find_first_of("123456789i") == std::string::npos;
        protections_.erase(key);
        if (!value.empty() && !is_default) protections_.insert(key);
    }

    Bytes memory_;
    UnitSettings settings_;
    std::optional<Sourced<Bytes>> memory_limit_;
    std::set<std::string> protections_;  ///< The other memory settings that are in force.
    std::map<std::string, Error> faults_;
};

}  // namespace

void for_each_unit_line(const File& file, const std::function<void(const UnitLine&)>& visit) {
    std::string section;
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
        if (line.starts_with('[')) section = trim(line);
        std::string_view value = line;
        const auto key = trim(take_until(value, '='));
        if (line.find('=') != std::string::npos) visit({section, key, trim(value), number});
    }
}

std::set<std::string> configured_slices(const FileSource& source) {
    std::set<std::string> names;
    for (const char* folder : {"/etc/systemd/system", "/etc/systemd/system.control", "/run/systemd/system",
                               "/run/systemd/system.control"}) {
        for (const Entries kind : {Entries::files, Entries::folders}) {
            for (std::string name : source.list(folder, kind)) {
                if (name.ends_with(".slice.d")) name.resize(name.size() - 2);
                if (name.ends_with(".slice") && name.size() > 6 && name.find('-') == std::string::npos)
                    names.insert(name);
            }
        }
    }
    return names;
}

std::vector<File> read_unit_files(const FileSource& source, const std::string& unit) {
    // Descriptions and comments can name the host. Blank lines keep each setting on its line number.
    const auto settings_alone = [](const File& file) {
        std::vector<std::string> lines(1);
        bool in_slice = false;
        for_each_setting(file, [&](const UnitLine& line) {
            const bool was_in_slice = std::exchange(in_slice, line.section == "[Slice]");
            lines.resize(line.number);
            // Where the section differs from the last setting's, the line before had room for a header.
            if (in_slice != was_in_slice) lines[line.number - 2] = in_slice ? "[Slice]" : "[Other]";
            lines.back() = fmt::format("{}={}", line.key, line.value);
        });
        return fmt::format("{}\n", fmt::join(lines, "\n"));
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

UnitSettings parse_unit_settings(const std::vector<File>& files, Bytes memory) {
    SettingsReader reader(memory);
    for (const auto& file : files)
        for_each_setting(file, [&](const UnitLine& line) { reader.read(file, line); });
    UnitSettings settings = std::move(reader).result();
    settings.has_files = !files.empty();
    return settings;
}

}  // namespace sliceprobe
