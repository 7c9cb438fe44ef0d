#include "slicectl/fleet/front_end_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.hpp"

namespace sliceprobe {

bool owns_our_files(const Remotes& remotes) {
    struct stat status {};
    return ::lstat(remotes.ours().c_str(), &status) == 0 && status.st_uid == ::geteuid();
}

std::string drafts_folder(const Remotes& remotes) {
    const std::string above = remotes.path + "/..";
    struct stat inner {};
    struct stat outer {};
    struct statx mount {};
    const bool is_mount_point = ::statx(AT_FDCWD, remotes.path.c_str(), 0, 0, &mount) == 0 &&
                                (mount.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
    const bool usable = !is_mount_point && ::access(above.c_str(), W_OK | X_OK) == 0 &&
                        ::stat(remotes.path.c_str(), &inner) == 0 && ::stat(above.c_str(), &outer) == 0 &&
                        inner.st_dev == outer.st_dev;
    return usable ? above : remotes.ours();
}

std::string line_in(const std::string& path) {
    return std::string(read_if_present(path, mebibyte).value_or(File{}).value());
}

Remotes remotes_on_hosts(const Remotes& remotes) {
    const std::string folder = oned_setting(remotes, "SCRIPTS_REMOTE_DIR");
    return {folder.empty() ? Remotes::on_hosts : folder};
}

std::string oned_setting(const Remotes& remotes, std::string_view name) {
    const File config = read_if_present(remotes.path + "/../config", 16 * mebibyte).value_or(File{});
    for (std::string_view rest = config.text; !rest.empty();) {
        auto value = take_line(rest);
        if (take_until(value, '=') == name) return std::string(trim(value));
    }
    return {};
}

}  // namespace sliceprobe
