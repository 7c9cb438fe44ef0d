#include "parsers/source/recording.hpp"

#include <fmt/format.h>

#include <cstring>

#include "base/json.hpp"

namespace sliceprobe {
namespace {

using nlohmann::json;

std::string with_slash(const std::string& folder) {
    return folder.ends_with('/') ? folder : folder + '/';
}

std::string entry_of(const std::string& path, std::string_view text) {
    return fmt::format("{}{}{}", path, '\0', text);
}

bool is_plain_path(const std::string& path) {
    const std::string closed = path + '/';
    const auto holds = [&](const char* part) { return closed.find(part) != std::string::npos; };
    return path.starts_with('/') && !holds("//") && !holds("/./") && !holds("/../") &&
           path.find('\0') == std::string::npos && path.size() <= 8192;
}

/// Takes each path out of the JSON while it is parsed. The whole document would need ten times the file's
/// size.
struct PathTaker {
    const File& file;
    RecordedPaths entries = {};
    std::string field = {};
    std::string path = {};
    std::string fault = {};  ///< Reported last, since a newer `version` further on may be its cause.

    bool take(int depth, json::parse_event_t event, const json& value) {
        const bool is_key = event == json::parse_event_t::key;
        if (is_key && depth <= 2) (depth == 1 ? field : path) = value;
        const bool has_paths = field == "files" || field == "links" || field == "folders";
        if (depth <= 1)
            return depth == 0 ? event != json::parse_event_t::array_start
                              : has_paths || field == "format" || field == "version";
        if (depth == 2 && !is_key && has_paths && fault.empty()) add(value);
        return false;
    }

    void add(const json& value) {
        const bool is_folder = field == "folders";
        if (is_folder) path = value.is_string() ? value.get<std::string>() : "";
        if (!is_plain_path(path)) {
            fault =
                Error(file.place(0, field), path, "not a plain absolute path of at most 8192 bytes").what();
        } else if (!value.is_string()) {
            fault = Error(file.place(), path, "its content must be a string").what();
        } else if (is_folder) {
            entries.push_front(path + '/');  // A link of the same name counts instead.
        } else {
            entries.push_back(entry_of(field == "files" ? path : path + '/', value.get<std::string_view>()));
        }
    }
};

RecordedPaths recorded_paths(const Recording& recording) {
    RecordedPaths entries;
    for (const auto& [path, text] : recording.files) entries.push_back(entry_of(path, text));
    for (const auto& folder : recording.folders) entries.push_back(with_slash(folder));
    for (const auto& [path, target] : recording.links) entries.push_back(entry_of(path + '/', target));
    return entries;
}

}  // namespace

RecordedPaths parse_recording(const File& file) {
    PathTaker taker{file};
    json rest = parse_json(file, std::bind_front(&PathTaker::take, &taker));
    if (!rest.is_object() || rest["format"] != Recording::format)
        throw Error(file.place(), "not a recording made by 'probe record'");
    const json version = rest["version"];
    if (!version.is_number_unsigned() || version == 0)
        throw Error(file.place(0, "version"), version.dump(), "not a version number");
    if (version > Recording::version) {
        throw Error(
            file.place(),
            fmt::format("a recording of version {} needs a newer probe; this one reads up to version {}",
                        version.dump(), Recording::version));
    }
    if (!rest["files"].is_object() || !(rest["links"].is_null() || rest["links"].is_object()))
        throw Error(file.place(), "files and links must map each path to its content");
    if (!rest["folders"].is_null() && !rest["folders"].is_array())
        throw Error(file.place(0, "folders"), "must be a list of paths");
    if (!taker.fault.empty()) throw Error(taker.fault);
    return std::move(taker.entries);
}

RecordingSource::RecordingSource(RecordedPaths entries, std::string name)
    : entries_(std::move(entries)), name_(std::move(name)) {
    // By path alone, so that of two texts for one path the later one counts.
    std::ranges::stable_sort(entries_, [](const std::string& a, const std::string& b) {
        return std::strcmp(a.c_str(), b.c_str()) < 0;
    });
}

RecordingSource::RecordingSource(const Recording& recording, std::string name)
    : RecordingSource(recorded_paths(recording), std::move(name)) {}

std::string_view RecordingSource::first_from(const std::string& start) const {
    const auto entry = std::ranges::lower_bound(entries_, start);
    return entry == entries_.end() ? std::string_view() : *entry;
}

std::optional<std::string> RecordingSource::text_at(const std::string& path) const {
    const auto after = std::ranges::lower_bound(entries_, path + '\1');
    if (after == entries_.begin() || !after[-1].starts_with(path + '\0')) return std::nullopt;
    return after[-1].substr(path.size() + 1);
}

std::optional<std::string> RecordingSource::read_link(const std::string& path) const {
    return text_at(path + '/');
}

std::optional<File> RecordingSource::read_up_to(std::string path, std::size_t limit) const {
    auto text = text_at(path);
    if (!text && has_folder(path)) throw Error({path}, "cannot read: Is a directory");
    if (!text) return std::nullopt;
    if (text->size() > limit) refuse_size(path, limit);
    return File{std::move(path), std::move(*text)};
}

std::vector<std::string> RecordingSource::list(const std::string& folder, Entries kind) const {
    const std::string start = with_slash(folder);
    std::vector<std::string> names;
    for (auto entry = first_from(start + '\1'); entry.starts_with(start);) {
        const std::string path(entry.substr(0, entry.find_first_of({"/\0", 2}, start.size())));
        if ((entry[path.size()] == '/') == (kind == Entries::folders))
            names.push_back(path.substr(start.size()));
        if (names.size() > most_entries) refuse_entries(folder);
        // This skips the file's text, or all that lies in the folder.
        entry = first_from(path + static_cast<char>(entry[path.size()] + 1));
    }
    std::ranges::sort(names);
    return names;
}

bool RecordingSource::has_folder(const std::string& path) const {
    const std::string start = with_slash(path);
    return first_from(start).starts_with(start);
}

}  // namespace sliceprobe
