#include "base/replace_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/write.hpp"

namespace sliceprobe {
namespace {

constexpr std::string_view draft_prefix = ".sliceprobe-draft.";

}  // namespace

void replace_file(const std::string& path, std::string_view text, mode_t mode, const std::string& drafts) {
    // Renaming over /dev/null, as root, would replace it.
    struct stat status {};
    if (::lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
        throw Error({path}, "not a regular file");
    }
    std::string draft = drafts.empty() ? path.substr(0, path.rfind('/') + 1) : drafts + '/';
    draft.append(draft_prefix).append("XXXXXX");
    const Descriptor fd(::mkostemp(draft.data(), O_CLOEXEC));
    if (!fd) fail_with_errno(path, "write");
    try {
        write_all(fd.get(), text, path);
        if (::fsync(fd.get()) != 0 || ::fchmod(fd.get(), mode) != 0 ||
            std::rename(draft.c_str(), path.c_str()) != 0) {
            fail_with_errno(path, "write");
        }
    } catch (const Error&) {
        ::unlink(draft.c_str());
        throw;
    }
    sync_folder_of(path);
}

// A folder that this user cannot list, or whose file system has no such call, cannot be synced.
void sync_folder_of(const std::string& path) {
    const std::string folder = path.substr(0, path.rfind('/') + 1) + '.';
    const Descriptor fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if ((!fd || ::fsync(fd.get()) != 0) && errno != EACCES && errno != EINVAL)
        fail_with_errno(path, "sync its folder");
}

bool is_draft(std::string_view name) {
    return name.starts_with(draft_prefix);
}

}  // namespace sliceprobe
