#include "base/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <string_view>

namespace sliceprobe {

std::string_view File::typed_text() const {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    std::string_view rest = text;
    if (rest.find('\0') != std::string_view::npos) {
        throw Error(place(), "holds NUL bytes, as UTF-16 does; save it as UTF-8");
    }
    if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
    return rest;
}

void refuse_size(std::string_view path, std::size_t limit) {
    throw Error({path}, fmt::format("too large: the size limit is {} MiB", limit / mebibyte));
}

void read_to_end(int fd, File& file, std::size_t limit) {
    struct stat status {};
    if (::fstat(fd, &status) != 0) fail_with_errno(file.path, "read");
    if (S_ISREG(status.st_mode)) {
        if (static_cast<std::size_t>(status.st_size) > limit) refuse_size(file.path, limit);
        file.text.reserve(status.st_size);
    }
    std::array<char, 16384> chunk;
    while (const auto count = ::read(fd, chunk.data(), chunk.size())) {
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) fail_with_errno(file.path, "read");
        if (file.text.size() + count > limit) refuse_size(file.path, limit);
        file.text.append(chunk.data(), count);
    }
}

File read_named_file(const std::string& path, std::size_t limit) {
    const bool piped = path == "-";
    File file{piped ? "standard input" : path, {}};
    const Descriptor fd(piped ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!fd) fail_with_errno(file.path, "open");
    read_to_end(fd.get(), file, limit);
    return file;
}

std::optional<File> read_if_present(const std::string& path, std::size_t limit) {
    const Descriptor fd(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    struct stat status {};
    // A link that leads nowhere stands for a file that should be there.
    if (!fd && (errno == ENOENT || errno == ENOTDIR) && ::lstat(path.c_str(), &status) != 0)
        return std::nullopt;
    if (!fd || ::fstat(fd.get(), &status) != 0) fail_with_errno(path, "open");
    if (!S_ISREG(status.st_mode)) throw Error({path}, "not a regular file");
    File file{path, {}};
    read_to_end(fd.get(), file, limit);
    return file;
}

bool is_folder(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::optional<std::string> private_path() {
    const auto absolute = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string(value != nullptr && *value == '/' ? value : "");
    };
    std::string folder = absolute("XDG_STATE_HOME");
    if (folder.empty() && absolute("HOME").empty()) return std::nullopt;
    if (folder.empty()) folder = absolute("HOME") + "/.local/state";
    return folder + "/sliceprobe";
}

std::optional<std::string> private_folder() {
    const std::string folder = private_path().value_or("");
    if (folder.empty()) return std::nullopt;

    // Under sudo, root can have another user's HOME, and must not leave folders of its own there.
    struct stat status {};
    const auto is_ours = [&](const std::string& path) {
        return ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid();
    };
    for (std::size_t end = 0; !is_ours(folder) && end != std::string::npos;) {
        const std::string parent = folder.substr(0, end + 1);
        end = folder.find('/', end + 1);
        if (::geteuid() != 0 || is_ours(parent)) ::mkdir(folder.substr(0, end).c_str(), 0700);
    }
    if (!is_ours(folder) || !S_ISDIR(status.st_mode) || ::access(folder.c_str(), W_OK) != 0)
        return std::nullopt;
    return folder;
}

}  // namespace sliceprobe
