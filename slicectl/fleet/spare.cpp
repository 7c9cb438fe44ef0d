#include "slicectl/fleet/spare.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/lock.hpp"
#include "base/write.hpp"
#include "parsers/settings/settings_file.hpp"
#include "slicectl/fleet/front_end_files.hpp"

namespace sliceprobe {
namespace {

// From onecfg's backup until it writes the result.
constexpr std::time_t longest_onecfg_run = 600;

void add_change(const std::string& path, const std::optional<std::string>& text, Changes& changes) {
    if (::access(std::filesystem::path(path).parent_path().c_str(), W_OK) != 0) return;
    const auto file = read_if_present(path, 16 * mebibyte);
    if ((file ? std::optional(file->text) : std::nullopt) == text) return;
    changes.emplace_back(FileChange{path, file ? std::optional(Content{file->text, 0600}) : std::nullopt,
                                    text ? std::optional(Content{*text, 0600}) : std::nullopt});
}

}  // namespace

Spare::Spare(const Remotes& remotes) : remotes_(remotes) {
    // Not the folder above a link's target: the link is what an upgrade leaves in place.
    auto tree = std::filesystem::absolute(remotes.path).lexically_normal();
    if (!tree.has_filename()) tree = tree.parent_path();
    settings_ = tree.string() + ".sliceprobe-settings";
    canary_ = tree.string() + ".sliceprobe-hosts";
    before_ = tree.string() + ".sliceprobe-before";
}

bool Spare::exists() const {
    return ::access(settings_.c_str(), R_OK) == 0;
}

// onecfg makes a backup, and then copies files with their old dates. An edit has a new date, and someone who
// puts back an old file makes no backup there.
bool Spare::onecfg_has_reverted() const {
    struct stat settings {};
    struct stat copy {};
    struct stat backups {};
    return ::lstat(remotes_.settings().c_str(), &settings) == 0 && S_ISREG(settings.st_mode) &&
           ::stat(settings_.c_str(), &copy) == 0 &&
           ::stat((remotes_.path + "/../backups/config").c_str(), &backups) == 0 &&
           settings.st_mtime < copy.st_mtime && copy.st_mtime <= settings.st_ctime &&
           settings.st_ctime >= backups.st_mtime && settings.st_ctime - backups.st_mtime < longest_onecfg_run;
}

std::optional<File> Spare::lost_settings() const {
    if (!exists()) return std::nullopt;
    struct stat status {};
    const bool is_gone = ::lstat(remotes_.settings().c_str(), &status) != 0 && errno == ENOENT;
    if (!is_gone && !onecfg_has_reverted()) return std::nullopt;
    File copy = read_named_file(settings_, settings_size_limit);
    if (!is_gone && copy.text == read_named_file(remotes_.settings(), settings_size_limit).text)
        return std::nullopt;
    return copy;
}

Canary Spare::canary() const {
    return Canary::read_file(canary_);
}

Changes Spare::changes_towards(const std::optional<std::string>& settings, const Canary& canary) const {
    Changes changes;
    add_change(canary_, canary.patterns ? std::optional(canary.text()) : std::nullopt, changes);
    add_change(settings_, settings, changes);
    return changes;
}

Changes Spare::changes_towards_lists(const std::optional<std::string>& text) const {
    Changes changes;
    add_change(before_, text, changes);
    return changes;
}

void guard_settings(const Remotes& remotes, Outlet& outlet) {
    // The installer locks the tree, and looks after both files itself.
    const Descriptor tree(::open(remotes.path.c_str(), O_RDONLY | O_CLOEXEC));
    const Spare spare(remotes);
    if (!take_lock(tree.get()) || !spare.exists()) return;
    const auto settings = read_if_present(remotes.settings(), settings_size_limit);
    if (const auto copy = spare.lost_settings()) {
        const std::string aside = copy->path + ".replaced";
        if (settings &&
            !outlet.execute({aside, settings->text, "keep the settings that onecfg put back", 0600}))
            return;
        if (outlet.execute(
                {remotes.settings(), copy->text, "restore the settings", 0644, drafts_folder(remotes)}) &&
            !outlet.is_dry_run())
            complain("slicectl",
                     fmt::format("{} was lost, and is restored from {}", remotes.settings(), copy->path));
    } else if (settings &&
               settings->text != read_named_file(spare.settings_path(), settings_size_limit).text) {
        outlet.execute({spare.settings_path(), settings->text, "keep a copy of the settings", 0600});
    }
}

}  // namespace sliceprobe
