#include "parsers/source/recording.hpp"

#include <fmt/format.h>

#include "base/json.hpp"

namespace sliceprobe {
namespace {

using nlohmann::json;

const std::string& checked_path(const std::string& path, const File& file) {
    const std::string closed = path + '/';
    const auto holds = [&](const char* part) { return closed.find(part) != std::string::npos; };
    if (!path.starts_with('/') || holds("//") || holds("/./") || holds("/../") || path.size() > 8192) {
        throw Error(file.place(), path, "not a plain absolute path of at most 8192 bytes");
    }
    return path;
}

void check_version(const json& version, const File& file) {
    if (!version.is_number_unsigned() || version == 0) {
        throw Error(file.place(0, "version"), version.dump(), "not a version number");
    }
    if (version.get<std::uint64_t>() > Recording::version) {
        throw Error(file.place(),
                    fmt::format("a recording of version {} needs a newer probe; this one reads up "
                                "to version {}",
                                version.dump(), Recording::version));
    }
}

std::string with_slash(const std::string& folder) {
    return folder.ends_with('/') ? folder : folder + '/';
}

}  // namespace

Recording parse_recording(const File& file) {
    json document = parse_json(file);
    if (!document.is_object() || document["format"] != Recording::format) {
        throw Error(file.place(), "not a recording made by 'probe record'");
    }
    check_version(document["version"], file);
    json& files = document["files"];
    const json& folders = document["folders"];
    if (!files.is_object()) throw Error(file.place(0, "files"), "must map each path to its content");
    if (!folders.is_null() && !folders.is_array())
        throw Error(file.place(0, "folders"), "must be a list of paths");

    Recording recording;
    for (auto& [path, content] : files.get_ref<json::object_t&>()) {
        if (!content.is_string()) throw Error(file.place(), path, "its content must be a string");
        recording.files.emplace(checked_path(path, file), std::move(content.get_ref<std::string&>()));
    }
    for (const auto& folder : folders) {
        if (!folder.is_string()) throw Error(file.place(0, "folders"), folder.dump(), "not a path");
        recording.folders.insert(checked_path(folder.get_ref<const std::string&>(), file));
    }
    return recording;
}

RecordingSource::RecordingSource(Recording recording, std::string name)
    : entries_(std::move(recording.files)), name_(std::move(name)) {
    for (const auto& folder : recording.folders) entries_.emplace(with_slash(folder), "");
}

std::optional<File> RecordingSource::read_up_to(std::string path, std::size_t limit) const {
    const auto entry = entries_.find(path);
    if (entry == entries_.end()) {
        if (has_folder(path)) throw Error({path}, "cannot read: Is a directory");
        return std::nullopt;
    }
    if (entry->second.size() > limit) refuse_size(path, limit);
    return File{std::move(path), entry->second};
}

std::vector<std::string> RecordingSource::list(const std::string& folder, Entries kind) const {
    const std::string start = with_slash(folder);
    std::set<std::string> names;
    for (auto at = entries_.upper_bound(start); at != entries_.end() && at->first.starts_with(start); ++at) {
        const auto slash = at->first.find('/', start.size());
        if ((slash != std::string::npos) == (kind == Entries::folders)) {
            names.insert(at->first.substr(start.size(), slash - start.size()));
        }
    }
    return {names.begin(), names.end()};
}

bool RecordingSource::has_folder(const std::string& path) const {
    const std::string start = with_slash(path);
    const auto at = entries_.lower_bound(start);
    return at != entries_.end() && at->first.starts_with(start);
}

}  // namespace sliceprobe
