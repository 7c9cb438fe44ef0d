#include "parsers/source/recording.hpp"

#include <fmt/format.h>

#include "base/json.hpp"

namespace sliceprobe {
namespace {

using nlohmann::json;

std::string with_slash(const std::string& folder) {
    return folder.ends_with('/') ? folder : folder + '/';
}

bool is_plain_path(const std::string& path) {
    const std::string closed = path + '/';
    const auto holds = [&](const char* part) { return closed.find(part) != std::string::npos; };
    return path.starts_with('/') && !holds("//") && !holds("/./") && !holds("/../") && path.size() <= 8192;
}

/// Takes each path out of the document as it comes. A tree of them all would need ten times the file's size.
struct PathTaker {
    const File& file;
    PathIndex entries = {};
    std::string field = {};
    std::string path = {};
    std::string fault = {};  ///< It waits, since a version that comes later explains it better.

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
        } else {
            entries.add(field == "files" ? path : with_slash(path),
                        is_folder ? "" : value.get<std::string_view>());
        }
    }
};

PathIndex index_of(const Recording& recording) {
    PathIndex entries;
    for (const auto& [path, text] : recording.files) entries.add(path, text);
    for (const auto& folder : recording.folders) entries.add(with_slash(folder), "");
    for (const auto& [path, target] : recording.links) entries.add(with_slash(path), target);
    return entries;
}

}  // namespace

PathIndex parse_recording(const File& file) {
    PathTaker taker{file};
    taker.entries.reserve(file.text.size());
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

RecordingSource::RecordingSource(PathIndex entries, std::string name)
    : entries_(std::move(entries)), name_(std::move(name)) {
    entries_.sort();
}

RecordingSource::RecordingSource(const Recording& recording, std::string name)
    : RecordingSource(index_of(recording), std::move(name)) {}

std::optional<std::string> RecordingSource::read_link(const std::string& path) const {
    const auto entry = entries_.first_from(path + '/');
    if (!entry || entry->first != path + '/' || entry->second.empty()) return std::nullopt;
    return std::string(entry->second);
}

std::optional<File> RecordingSource::read_up_to(std::string path, std::size_t limit) const {
    const auto entry = entries_.first_from(path);
    if (!entry || entry->first != path) {
        if (has_folder(path)) throw Error({path}, "cannot read: Is a directory");
        return std::nullopt;
    }
    if (entry->second.size() > limit) refuse_size(path, limit);
    return File{std::move(path), std::string(entry->second)};
}

std::vector<std::string> RecordingSource::list(const std::string& folder, Entries kind) const {
    const std::string start = with_slash(folder);
    std::vector<std::string> names;
    for (auto entry = entries_.first_from(start + '\0'); entry && entry->first.starts_with(start);) {
        const auto slash = entry->first.find('/', start.size());
        const bool is_folder = slash != std::string::npos;
        const std::string path(entry->first.substr(0, slash));
        if (is_folder == (kind == Entries::folders)) names.push_back(path.substr(start.size()));
        if (names.size() > most_entries) throw Error({folder}, "more than the limit of 1000000 entries");
        // Past all that lies in a folder.
        entry = entries_.first_from(path + (is_folder ? static_cast<char>('/' + 1) : '\0'));
    }
    std::ranges::sort(names);
    return names;
}

bool RecordingSource::has_folder(const std::string& path) const {
    const std::string start = with_slash(path);
    const auto entry = entries_.first_from(start);
    return entry && entry->first.starts_with(start);
}

}  // namespace sliceprobe
