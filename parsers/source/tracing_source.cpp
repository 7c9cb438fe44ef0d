#include "parsers/source/tracing_source.hpp"

namespace sliceprobe {
namespace {

// A failure is not remembered, so the next reader asks again.
template <class Map, class Ask>
const auto& remembered(Map& answers, const typename Map::key_type& question, Ask ask) {
    const auto known = answers.lower_bound(question);
    if (known != answers.end() && known->first == question) return known->second;
    return answers.emplace_hint(known, question, ask())->second;
}

template <class Paths>
void erase_from(Paths& paths, const std::string& top) {
    paths.erase(top);
    paths.erase(paths.lower_bound(top + '/'), paths.lower_bound(top + static_cast<char>('/' + 1)));
}

}  // namespace

std::optional<File> TracingSource::read_up_to(std::string path, std::size_t limit) const {
    asked_.insert(path);
    return read_redacted(std::move(path), limit, [](const File& file) { return file.text; });
}

std::optional<File> TracingSource::read_redacted(
    std::string path, std::size_t limit, const std::function<std::string(const File&)>& redact) const {
    const auto& file = remembered(files_, path, [&] {
        recording_.files.erase(path);
        return source_.read_up_to(path, limit);
    });
    if (file) recording_.files[path] = redact(*file);
    return file;
}

std::optional<File> TracingSource::read_condensed(std::string path, std::size_t limit,
                                                  const Condenser& condense) const {
    const auto& file =
        remembered(files_, path, [&] { return source_.read_condensed(path, limit, condense); });
    if (file) recording_.files[path] = file->text;
    return file;
}

std::vector<std::string> TracingSource::list(const std::string& folder, Entries kind) const {
    return remembered(listings_, {folder, kind}, [&] { return source_.list(folder, kind); });
}

void TracingSource::look_again() const {
    files_.clear();
    listings_.clear();
}

std::optional<std::string> TracingSource::read_link(const std::string& path) const {
    auto target = source_.read_link(path);
    if (target) recording_.links[path] = *target;
    return target;
}

void TracingSource::forget(const std::string& path) const {
    erase_from(recording_.files, path);
    erase_from(recording_.folders, path);
    erase_from(recording_.links, path);
    // A host can have 100,000 threads. Their files would fill the memory, and are not asked for again.
    if (path.find("/task/") != std::string::npos) erase_from(files_, path);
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
