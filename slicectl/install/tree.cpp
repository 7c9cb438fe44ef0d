#include "slicectl/install/tree.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <ranges>

#include "base/file.hpp"
#include "base/quoting.hpp"
#include "base/replace_file.hpp"
#include "base/write.hpp"

namespace sliceprobe {
namespace {

namespace fs = std::filesystem;

constexpr const char* our_folder = "im/sliceprobe";
constexpr const char* folder_list = "im/sliceprobe/folders";

}  // namespace

void TreeEditor::step(const std::string& what, const std::function<void()>& action) const {
    if (dry_run_) return print(printable("would " + what) + '\n');
    action();
}

std::optional<std::string> TreeEditor::text_of(const std::string& path) const {
    auto file = read_if_present(full(path), 512 * mebibyte);
    return file ? std::optional(std::move(file->text)) : std::nullopt;
}

std::optional<mode_t> TreeEditor::mode_of(const std::string& path) const {
    struct stat status {};
    if (::stat(full(path).c_str(), &status) != 0) return std::nullopt;
    return status.st_mode & ALLPERMS;
}

void TreeEditor::make_folder(const std::string& path) {
    std::string folder;
    for (const auto& part : fs::path(path)) {
        folder += (folder.empty() ? "" : "/") + part.string();
        if (is_folder(full(folder)) || !made_.insert(folder).second) continue;
        step("create " + full(folder), [&] {
            if (folder != our_folder)
                replace_file(full(folder_list), text_of(folder_list).value_or("") + folder + '\n', 0644);
            if (::mkdir(full(folder).c_str(), 0755) != 0) fail_with_errno(full(folder), "create");
        });
    }
}

void TreeEditor::put(const std::string& path, std::string_view text, mode_t mode) {
    if (mode_of(path) == mode && text_of(path) == text) return;
    make_folder(our_folder);
    make_folder(fs::path(path).parent_path());
    step("write " + full(path), [&] {
        // The runner starts every executable file of a probe folder, so a draft must not lie there.
        if (path.find("-probes.d/") == std::string::npos || (mode & S_IXUSR) == 0)
            return replace_file(full(path), text, mode);
        const std::string draft = full(our_folder) + "/draft";
        replace_file(draft, text, mode);
        if (::rename(draft.c_str(), full(path).c_str()) != 0) fail_with_errno(full(path), "write");
    });
}

void TreeEditor::set_mode(const std::string& path, mode_t mode) const {
    if (mode_of(path).value_or(mode) == mode) return;
    step(fmt::format("set the mode of {} to {:o}", full(path), mode), [&] {
        if (::chmod(full(path).c_str(), mode) != 0) fail_with_errno(full(path), "set the mode");
    });
}

void TreeEditor::remove(const std::string& path) const {
    if (std::error_code absent; !fs::exists(fs::symlink_status(full(path), absent))) return;
    step("remove " + full(path), [&] { fs::remove_all(full(path)); });
}

void TreeEditor::remove_drafts(const std::string& folder) const {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(full(folder), absent)) {
        if (const std::string name = entry.path().filename(); is_draft(name))
            remove((folder + '/').append(name));
    }
}

void TreeEditor::remove_made_folders() const {
    auto folders = typed_words(text_of(folder_list).value_or(""));
    std::ranges::sort(folders, std::greater{});
    for (const auto& folder : folders) {
        if (is_folder(full(folder)))
            step("remove " + full(folder) + " if it is empty", [&] { ::rmdir(full(folder).c_str()); });
    }
}

}  // namespace sliceprobe
