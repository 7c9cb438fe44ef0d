#include "parsers/source/folder_source.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <climits>
#include <cstring>

namespace sliceprobe {
namespace {

constexpr std::string_view cpu_folder = "/sys/devices/system/cpu/";
constexpr std::size_t condensed_limit = 16 * mebibyte;

const char* relative(const std::string& path) {
    const auto start = path.find_first_not_of('/');
    return start == std::string::npos ? "." : &path[start];
}

[[noreturn]] void fail(const std::string& path, std::string_view action) {
    // The kernel's answers for a file whose CPU, cgroup or process has just gone.
    if (errno == ENODEV || errno == ESRCH) throw Changed({path}, "vanished while it was read");
    if (errno == EACCES || errno == EPERM)
        throw Denied({path}, std::string("cannot ").append(action).append(": ").append(std::strerror(errno)));
    fail_with_errno(path, action);
}

bool is_live_root(int fd) {
    struct stat ours {};
    struct stat live {};
    if (::fstat(fd, &ours) != 0 || ::stat("/", &live) != 0) fail_with_errno("/", "look up");
    return ours.st_dev == live.st_dev && ours.st_ino == live.st_ino;
}

void refuse_pipe(int fd, const std::string& path) {
    struct stat status {};
    if (::fstat(fd, &status) != 0) fail(path, "read");
    if (S_ISFIFO(status.st_mode)) throw Error({path}, "a pipe, where a file is required");
}

}  // namespace

FolderSource::FolderSource(const std::string& root) : root_(::open(root.c_str(), O_PATH | O_CLOEXEC)) {
    if (!root_) fail_with_errno(root, "open");
    if (!is_live_root(root_.get())) prefix_ = root.substr(0, root.find_last_not_of('/') + 1);
    cpus_ = Descriptor(::openat(root_.get(), cpu_folder.substr(1).data(), O_PATH | O_CLOEXEC));
}

Descriptor FolderSource::open(const std::string& path, int flags) const {
    flags |= O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    Descriptor fd(cpus_ && path.starts_with(cpu_folder)
                      ? ::openat(cpus_.get(), &path[cpu_folder.size()], flags)
                      : ::openat(root_.get(), relative(path), flags));
    if (!fd && errno != ENOENT) fail(path, "open");
    return fd;
}

std::optional<File> FolderSource::read_up_to(std::string path, std::size_t limit) const {
    const Descriptor fd = open(path, 0);
    if (!fd) return std::nullopt;
    // One read gives the whole of a short file in sysfs, in a cgroup or in a process's folder. The other
    // files in /proc can stop early, between two records.
    const bool stops_early =
        path.starts_with("/proc/") && std::isdigit(static_cast<unsigned char>(path[6])) == 0;
    constexpr std::size_t short_file = 4096;
    File file{std::move(path), {}};
    std::array<char, 16384> chunk;
    while (const auto count = ::read(fd.get(), chunk.data(), chunk.size())) {
        // Such as `cpu.pressure`, where the kernel does not track pressure.
        if (count < 0 && errno == EOPNOTSUPP) return std::nullopt;
        if (count < 0) fail(file.path, "read");
        if (file.text.append(chunk.data(), count).size() > limit) refuse_size(file.path, limit);
        if (file.text.size() < short_file && !stops_early) break;
    }
    if (file.text.empty()) refuse_pipe(fd.get(), file.path);
    return file;
}

std::optional<File> FolderSource::read_condensed(std::string path, std::size_t limit,
                                                 const Condenser& condense) const {
    const Descriptor fd = open(path, 0);
    if (!fd) return std::nullopt;
    refuse_pipe(fd.get(), path);
    File file{std::move(path), {}};
    std::string unfinished;
    std::array<char, 65536> chunk;
    std::size_t size = 0;
    while (const auto count = ::read(fd.get(), chunk.data(), chunk.size())) {
        if (count < 0) fail(file.path, "read");
        size += count;
        if (size > limit) refuse_size(file.path, limit);
        std::string_view rest = unfinished.append(chunk.data(), count);
        while (rest.find('\n') != std::string_view::npos) file.text += condense(take_until(rest, '\n'));
        if (rest.size() > usual_limit) refuse_size(file.path + ": a line", usual_limit);
        if (file.text.size() > condensed_limit)
            refuse_size(file.path + ": what matters of it", condensed_limit);
        unfinished.erase(0, unfinished.size() - rest.size());
    }
    file.text += condense(unfinished);
    return file;
}

std::vector<std::string> FolderSource::list(const std::string& folder, Entries kind) const {
    const Descriptor fd = open(folder, O_DIRECTORY);
    if (!fd) return {};
    std::vector<std::string> names;
    // fdopendir makes three more system calls for each folder, which shows in the benchmark.
    alignas(dirent64) std::array<char, 4096> page;
    while (const auto size = ::getdents64(fd.get(), page.data(), page.size())) {
        if (size < 0 && errno == ENOENT) break;  // A folder that was just removed is empty.
        if (size < 0) fail(folder, "list");
        for (ssize_t at = 0; at < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(&page[at]);
            at += entry->d_reclen;
            const std::string_view name = entry->d_name;
            if (name == "." || name == "..") continue;
            const bool unsure = entry->d_type == DT_UNKNOWN || entry->d_type == DT_LNK;
            const bool is_folder = unsure ? has_folder((folder + '/').append(name)) : entry->d_type == DT_DIR;
            if (is_folder == (kind == Entries::folders)) names.emplace_back(name);
        }
        if (names.size() > most_entries) refuse_entries(folder);
    }
    std::ranges::sort(names);
    return names;
}

bool FolderSource::has_folder(const std::string& path) const {
    struct stat status {};
    if (::fstatat(root_.get(), relative(path), &status, 0) == 0) return S_ISDIR(status.st_mode);
    if (errno != ENOENT) fail(path, "look up");
    return false;
}

std::optional<std::string> FolderSource::read_link(const std::string& path) const {
    std::array<char, PATH_MAX> target;
    const auto size = ::readlinkat(root_.get(), relative(path), target.data(), target.size());
    if (size >= 0) return std::string(target.data(), size);
    if (errno != ENOENT && errno != EINVAL && errno != ENOTDIR) fail(path, "look up");
    return std::nullopt;
}

}  // namespace sliceprobe
