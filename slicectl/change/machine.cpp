#include "slicectl/change/machine.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <filesystem>

#include "base/file.hpp"
#include "base/replace_file.hpp"
#include "base/waiting.hpp"
#include "slicectl/system/scheduler.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {

Machine::Machine(const std::string& root, std::string drafts)
    : source_(open_root(root)),
      root_(root.substr(0, root.find_last_not_of('/') + 1)),
      drafts_(std::move(drafts)) {}

std::optional<Content> Machine::file(const std::string& path) const {
    std::optional<File> file;
    source_->settle([&] { file = source_->read_up_to(path, 512 * mebibyte); });
    if (!file) return std::nullopt;
    return Content{std::move(file->text), mode(path).value_or(Content{}.mode)};
}

std::optional<unsigned> Machine::mode(const std::string& path) const {
    struct stat status {};
    if (::stat((root_ + path).c_str(), &status) != 0) return std::nullopt;
    return status.st_mode & ALLPERMS;
}

std::optional<std::string> Machine::knob(const std::string& path) const {
    try {
        const auto file = source_->read(path);
        return file ? std::optional<std::string>(file->value()) : std::nullopt;
    } catch (const Changed&) {
        return std::nullopt;
    }
}

void Machine::make_folder(const std::string& path) {
    if (::mkdir((root_ + path).c_str(), 0755) != 0 && errno != EEXIST)
        fail_with_errno(root_ + path, "create");
    sync_folder_of(root_ + path);
}

void Machine::remove_folder(const std::string& path) {
    if (::rmdir((root_ + path).c_str()) == 0) return sync_folder_of(root_ + path);
    // A link or a mount in its place is the administrator's.
    if (errno != ENOENT && errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR && errno != EBUSY)
        fail_with_errno(root_ + path, "remove");
}

void Machine::put_file(const std::string& path, const Content& content) {
    const std::string target =
        content.through_link ? std::filesystem::weakly_canonical(root_ + path).string() : root_ + path;
    replace_file(target, content.text, content.mode, drafts_for(folder_of(target)));
}

void Machine::remove_file(const std::string& path) {
    if (::unlink((root_ + path).c_str()) == 0) return sync_folder_of(root_ + path);
    if (errno != ENOENT) fail_with_errno(root_ + path, "remove");
}

void Machine::set_mode(const std::string& path, unsigned mode) {
    if (::chmod((root_ + path).c_str(), mode) != 0) fail_with_errno(root_ + path, "set the mode");
}

int Machine::write_knob(const std::string& path, const std::string& value) {
    const Descriptor fd(::open((root_ + path).c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    return fd && ::write(fd.get(), (value + '\n').data(), value.size() + 1) >= 0 ? 0 : errno;
}

std::string Machine::systemctl(const std::vector<std::string>& arguments) {
    if (!root_.empty()) throw Error({root_}, "has no systemd of its own");
    return sliceprobe::systemctl(arguments);
}

// The ids in a copy of /proc are not this kernel's.
int Machine::set_affinity(int thread, const CpuSet& cpus) {
    struct statfs proc {};
    if (::statfs((root_ + "/proc").c_str(), &proc) != 0 || proc.f_type != PROC_SUPER_MAGIC) return ESRCH;
    return try_set_affinity(thread, cpus);
}

bool Machine::wait_until(const std::function<bool()>& done) {
    constexpr std::chrono::seconds time_for_systemd(10);  // It may set a cgroup after systemctl has returned.
    return Deadline(time_for_systemd).poll_until(done);
}

void Machine::remove_drafts(const std::string& folder) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(drafts_for(root_ + folder), absent)) {
        if (is_draft(entry.path().filename().string())) std::filesystem::remove(entry, absent);
    }
}

std::string Machine::drafts_for(const std::string& full_folder) const {
    struct stat target {};
    struct stat drafts {};
    const bool usable = ::stat(full_folder.c_str(), &target) == 0 && ::stat(drafts_.c_str(), &drafts) == 0 &&
                        target.st_dev == drafts.st_dev;
    return usable ? drafts_ : full_folder;
}

}  // namespace sliceprobe
