#include "parsers/source/recording.hpp"

#include <fmt/format.h>

#include "base/json.hpp"

namespace sliceprobe {
namespace {

using nlohmann::json;

std::string with_slash(const std::string& folder) {
    return folder.ends_with('/') ? folder : folder + '/';
}

/// Takes each path as it comes. A tree of the whole document would need twenty times its size.
class RecordingBuilder : public json::json_sax_t {
public:
    explicit RecordingBuilder(const File& file) : file_(file) { entries_.reserve(file.text.size()); }

    bool null() override { return depth_ == 1 || other("null"); }
    bool boolean(bool value) override { return other(value ? "true" : "false"); }
    bool number_integer(number_integer_t value) override { return other(std::to_string(value)); }
    bool number_float(number_float_t /*value*/, const string_t& text) override { return other(text); }
    bool binary(binary_t& /*value*/) override { return other(""); }
    bool number_unsigned(number_unsigned_t value) override {
        if (depth_ != 1 || field_ != "version" || value == 0) return other(std::to_string(value));
        version_ = value;
        return true;
    }
    bool string(string_t& text) override {
        if (depth_ == 1 && field_ == "format") {
            is_recording_ = text == Recording::format;
        } else if (depth_ != 2 || (field_ != "files" && field_ != "links" && field_ != "folders")) {
            other(text);
        } else if (field_ == "folders") {
            entries_.add(with_slash(checked(text)), "");
        } else {
            entries_.add(field_ == "files" ? checked(path_) : with_slash(checked(path_)), text);
        }
        return true;
    }
    bool key(string_t& name) override {
        if (depth_ <= 2) (depth_ == 1 ? field_ : path_) = name;
        return true;
    }
    bool start_object(std::size_t /*size*/) override {
        has_files_ = has_files_ || (depth_ == 1 && field_ == "files");
        return enter(depth_ == 1 && (field_ == "files" || field_ == "links"));
    }
    bool start_array(std::size_t /*size*/) override { return enter(depth_ == 1 && field_ == "folders"); }
    bool end_object() override { return --depth_ >= 0; }
    bool end_array() override { return --depth_ >= 0; }
    bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                     const json::exception& error) override {
        refuse_json(file_, error);
    }

    PathIndex result() && {
        if (!is_recording_) throw Error(file_.place(), "not a recording made by 'probe record'");
        if (version_ > Recording::version) {
            throw Error(
                file_.place(),
                fmt::format("a recording of version {} needs a newer probe; this one reads up to version {}",
                            version_, Recording::version));
        }
        if (!fault_.empty()) throw Error(fault_);
        if (version_ == 0) throw Error(file_.place(0, "version"), "null", "not a version number");
        if (!has_files_) throw Error(file_.place(0, "files"), "must map each path to its content");
        return std::move(entries_);
    }

private:
    bool enter(bool expected) {
        if (!expected) other("a list or an object");
        check_json_depth(file_, depth_++);
        return true;
    }

    // The format and the version may come last, and explain a fault better. So faults wait.
    void note(const Error& error) {
        if (fault_.empty()) fault_ = error.what();
    }

    bool other(const std::string& value) {
        if (!fault_.empty()) return true;
        if (field_ == "version") note(Error(file_.place(0, field_), value, "not a version number"));
        if (field_ == "folders")
            note(
                Error(file_.place(0, field_), value, depth_ == 1 ? "must be a list of paths" : "not a path"));
        if (field_ == "files" || field_ == "links") {
            note(depth_ == 1 ? Error(file_.place(0, field_), "must map each path to its content")
                             : Error(file_.place(), path_, "its content must be a string"));
        }
        return true;
    }

    const std::string& checked(const std::string& path) {
        if (!fault_.empty()) return path;
        const std::string closed = path + '/';
        const auto holds = [&](const char* part) { return closed.find(part) != std::string::npos; };
        if (!path.starts_with('/') || holds("//") || holds("/./") || holds("/../") || path.size() > 8192) {
            note(Error(file_.place(), path, "not a plain absolute path of at most 8192 bytes"));
        }
        return path;
    }

    const File& file_;
    PathIndex entries_;
    int depth_ = 0;
    std::string field_;
    std::string path_;
    std::string fault_;
    std::uint64_t version_ = 0;
    bool is_recording_ = false;
    bool has_files_ = false;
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
    RecordingBuilder builder(file);
    json::sax_parse(file.typed_text(), &builder);
    return std::move(builder).result();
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
