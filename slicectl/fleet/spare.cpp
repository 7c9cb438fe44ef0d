#include "slicectl/fleet/spare.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/replace_file.hpp"
#include "base/write.hpp"
#include "parsers/settings/settings_file.hpp"
#include "slicectl/fleet/front_end_files.hpp"

namespace sliceprobe {
namespace {

// From onecfg's backup until it writes the result.
constexpr std::time_t longest_onecfg_run = 600;

void keep_copy(const std::string& path, const std::string& text) {
    if (::access(std::filesystem::path(path).parent_path().c_str(), W_OK) != 0) return;
    if (const auto kept = read_if_present(path, settings_size_limit); !kept || kept->text != text)
        replace_file(path, text, 0600);
}

void remove_copy(const std::string& path) {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT && errno != EACCES && errno != EROFS)
        fail_with_errno(path, "remove");
}

}  // namespace

Spare::Spare(const Remotes& remotes) : remotes_(remotes) {
    // Not the folder above a link's target: the link is what an upgrade leaves in place.
    auto tree = std::filesystem::absolute(remotes.path).lexically_normal();
    if (!tree.has_filename()) tree = tree.parent_path();
    settings_ = tree.string() + ".sliceprobe-settings";
    canary_ = tree.string() + ".sliceprobe-hosts";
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

void Spare::keep_settings(const std::string& text) const {
    keep_copy(settings_, text);
}

void Spare::keep_canary(const Canary& canary) const {
    canary.patterns ? keep_copy(canary_, canary.text()) : remove_copy(canary_);
}

void Spare::remove() const {
    remove_copy(settings_);
    remove_copy(canary_);
}

void guard_settings(const Remotes& remotes) {
    const Spare spare(remotes);
    if (const auto copy = spare.lost_settings()) {
        std::filesystem::create_directories(std::filesystem::path(remotes.settings()).parent_path());
        replace_file(remotes.settings(), copy->text, 0644, drafts_folder(remotes));
        complain("slicectl",
                 fmt::format("{} was lost, and is restored from {}", remotes.settings(), copy->path));
    } else if (const auto settings = read_if_present(remotes.settings(), settings_size_limit);
               settings && spare.exists()) {
        spare.keep_settings(settings->text);
    }
}

}  // namespace sliceprobe
