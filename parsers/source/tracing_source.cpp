#include "parsers/source/tracing_source.hpp"

namespace sliceprobe {

std::optional<File> TracingSource::read_up_to(std::string path, std::size_t limit) const {
    asked_.insert(path);
    return read_redacted(std::move(path), limit, [](const File& file) { return file.text; });
}

std::optional<File> TracingSource::read_redacted(
    std::string path, std::size_t limit, const std::function<std::string(const File&)>& redact) const {
    recording_.files.erase(path);
    auto file = source_.read_up_to(std::move(path), limit);
    if (file) recording_.files[file->path] = redact(*file);
    return file;
}

std::optional<File> TracingSource::read_condensed(std::string path, std::size_t limit,
                                                  const Condenser& condense) const {
    auto file = source_.read_condensed(std::move(path), limit, condense);
    if (file) recording_.files[file->path] = file->text;
    return file;
}

std::vector<std::string> TracingSource::list(const std::string& folder, Entries kind) const {
    return source_.list(folder, kind);
}

std::optional<std::string> TracingSource::read_link(const std::string& path) const {
    auto target = source_.read_link(path);
    if (target) recording_.links[path] = *target;
    return target;
}

void TracingSource::forget(const std::string& path) const {
    const auto erase_from = [&](auto& entries) {
        entries.erase(path);
        entries.erase(entries.lower_bound(path + '/'),
                      entries.lower_bound(path + static_cast<char>('/' + 1)));
    };
    erase_from(recording_.files);
    erase_from(recording_.folders);
    erase_from(recording_.links);
}

bool TracingSource::has_folder(const std::string& path) const {
    const bool exists = source_.has_folder(path);
    if (exists && path != "/") recording_.folders.insert(path);
    if (!exists) recording_.folders.erase(path);
    return exists;
}

std::vector<std::string> TracingSource::asked_in(const std::string& folder) const {
    const std::string start = folder + '/';
    std::vector<std::string> names;
    for (auto at = asked_.lower_bound(start); at != asked_.end() && at->starts_with(start); ++at) {
        if (at->find('/', start.size()) == std::string::npos) names.push_back(at->substr(start.size()));
    }
    return names;
}

Recording TracingSource::recording() && {
    std::erase_if(recording_.folders, [&](const std::string& folder) {
        const auto next = recording_.files.lower_bound(folder + '/');
        return next != recording_.files.end() && next->first.starts_with(folder + '/');
    });
    return std::move(recording_);
}

}  // namespace sliceprobe
