#include "slicectl/fleet/spare.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/waiting.hpp"
#include "base/write.hpp"
#include "parsers/settings/settings_file.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/fleet/times.hpp"

namespace sliceprobe {
namespace {

// onecfg makes a backup, and soon afterwards copies files with their old dates. An edit by hand has a new
// date. A person who puts back an old file makes no backup in onecfg's folder.
bool onecfg_has_reverted(const Remotes& remotes, const Spare& spare) {
    struct stat settings {};
    struct stat copy {};
    struct stat backups {};
    return ::lstat(remotes.settings().c_str(), &settings) == 0 && S_ISREG(settings.st_mode) &&
           ::stat(spare.settings.c_str(), &copy) == 0 &&
           ::stat((remotes.path + "/../backups/config").c_str(), &backups) == 0 &&
           settings.st_mtime < copy.st_mtime && copy.st_mtime <= settings.st_ctime &&
           settings.st_ctime >= backups.st_mtime &&
           settings.st_ctime - backups.st_mtime < times::longest_onecfg_run.count();
}

}  // namespace

Spare::Spare(const Remotes& remotes) {
    // If the tree is a link, they go beside the link, since an upgrade leaves that in place.
    auto tree = std::filesystem::absolute(remotes.path).lexically_normal();
    if (!tree.has_filename()) tree = tree.parent_path();
    settings = tree.string() + ".sliceprobe-settings";
    canary = tree.string() + ".sliceprobe-hosts";
    before = tree.string() + ".sliceprobe-before";
}

bool Spare::exists() const {
    return ::access(settings.c_str(), R_OK) == 0;
}

void keep_spare(const std::string& path, const std::optional<std::string>& text, const char* what,
                Outlet& outlet) {
    if (::access(std::filesystem::path(path).parent_path().c_str(), W_OK) != 0) return;
    const auto file = read_if_present(path, 16 * mebibyte);
    if ((file ? std::optional(file->text) : std::nullopt) == text) return;
    outlet.execute({path, text, fmt::format("keep {} copy of {}", text ? "a" : "no", what), 0600});
}

std::optional<File> lost_settings(const Remotes& remotes) {
    const Spare spare(remotes);
    struct stat status {};
    const bool is_gone = ::lstat(remotes.settings().c_str(), &status) != 0 && errno == ENOENT;
    if (!spare.exists() || (!is_gone && !onecfg_has_reverted(remotes, spare))) return std::nullopt;
    File copy = read_named_file(spare.settings, settings_size_limit);
    if (!is_gone && copy.text == read_named_file(remotes.settings(), settings_size_limit).text)
        return std::nullopt;
    return copy;
}

void guard_settings(const Remotes& remotes, Outlet& outlet) {
    // The installer locks the tree, and looks after both files itself.
    const Descriptor tree(::open(remotes.path.c_str(), O_RDONLY | O_CLOEXEC));
    const Spare spare(remotes);
    if (!take_lock(tree.get()) || !spare.exists()) return;
    const auto settings = read_if_present(remotes.settings(), settings_size_limit);
    if (const auto copy = lost_settings(remotes)) {
        const std::string aside = copy->path + ".replaced";
        if (settings &&
            !outlet.execute({aside, settings->text, "keep the settings that onecfg put back", 0600}))
            return;
        if (outlet.execute(
                {remotes.settings(), copy->text, "restore the settings", 0644, drafts_folder(remotes)}) &&
            !outlet.is_dry_run())
            complain("slicectl",
                     fmt::format("{} was lost, and is restored from {}", remotes.settings(), copy->path));
    } else if (settings) {
        keep_spare(spare.settings, settings->text, "the settings", outlet);
    }
}

}  // namespace sliceprobe
