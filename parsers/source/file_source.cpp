#include "parsers/source/file_source.hpp"

#include <sys/stat.h>

#include <chrono>
#include <thread>

#include "parsers/source/folder_source.hpp"
#include "parsers/source/recording.hpp"

namespace sliceprobe {

File FileSource::require(const std::string& path) const {
    auto file = read(path);
    if (!file) throw Changed({path}, "no such file");
    return std::move(*file);
}

std::optional<File> FileSource::read_in(const std::string& folder, std::string_view name) const {
    auto file = read((folder + '/').append(name));
    if (!file && !has_folder(folder)) throw Changed({folder}, "vanished while it was read");
    return file;
}

std::optional<File> FileSource::read_condensed(std::string path, std::size_t limit,
                                               const Condenser& condense) const {
    const auto whole = read_up_to(std::move(path), limit);
    if (!whole) return std::nullopt;
    File file{whole->path, {}};
    for (std::string_view rest = whole->text; !rest.empty();) file.text += condense(take_until(rest, '\n'));
    return file;
}

void FileSource::settle(const std::function<void()>& reading) const {
    // The waits double, to a quarter of a second in all: several times what a CPU takes to go offline.
    constexpr int attempts = 9;
    for (int attempt = 1;; ++attempt) {
        try {
            return reading();
        } catch (const Error& error) {
            if (attempt == attempts || !can_change() || dynamic_cast<const Changed*>(&error) == nullptr) {
                throw Error((error.is_about_file() ? prefix() : "") + error.what());
            }
        }
        std::this_thread::sleep_for(std::chrono::microseconds(500 << attempt));
        look_again();
    }
}

void FileSource::refuse_entries(const std::string& folder) {
    throw Error({folder}, "more than the limit of " + std::to_string(most_entries) + " entries");
}

std::unique_ptr<FileSource> open_root(const std::string& root) {
    struct stat status {};
    if (root != "-" && ::stat(root.c_str(), &status) != 0) fail_with_errno(root, "open");
    if (S_ISDIR(status.st_mode)) return std::make_unique<FolderSource>(root);
    const File file = read_named_file(root, recording_size_limit);
    return std::make_unique<RecordingSource>(parse_recording(file), file.path);
}

}  // namespace sliceprobe
