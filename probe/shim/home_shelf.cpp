#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "base/file.hpp"
#include "base/replace_file.hpp"
#include "base/waiting.hpp"
#include "probe/shim/hold.hpp"

namespace sliceprobe {

// Hosts can share a home folder, and a host can serve two front-ends.
HomeShelf::HomeShelf(const ShimCall& call)
    : start_(fmt::format("{}/host-{}-{}", private_path().value_or("/nonexistent"), call.host_id,
                         digest_of(call.remotes.path + '\n' + call.host_name))) {}

Descriptor HomeShelf::lock() {
    // After this long the other report has hung, and this one goes on without the lock.
    constexpr std::chrono::seconds patience(5);
    Descriptor folder(::open(private_path().value_or("").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder) take_lock(folder.get(), patience);
    return folder;
}

std::string HomeShelf::read(const char* name) const {
    try {
        return read_if_present(path_of(name), mebibyte).value_or(File{}).text;
    } catch (const Error&) {
        return {};
    }
}

void HomeShelf::write(const char* name, const std::string& text) {
    if (!private_folder())
        throw Error({private_path().value_or("HOME")}, "not a folder that this user can write to");
    replace_file(path_of(name), text + '\n', 0600);
}

// Only a folder that is this user's can hold a token.
void HomeShelf::remove(const char* name) {
    const std::string path = path_of(name);
    struct stat folder {};
    if (::stat(private_path().value_or("").c_str(), &folder) != 0 || folder.st_uid != ::geteuid()) return;
    if (::access(path.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) return;
    if (::unlink(path.c_str()) != 0) fail_with_errno(path, "remove");
    sync_folder_of(path);
}

}  // namespace sliceprobe
