#include "base/lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "base/file.hpp"
#include "base/waiting.hpp"

namespace sliceprobe {

bool take_lock(int fd, std::chrono::milliseconds patience) {
    return Deadline(patience).poll_until(
        [&] { return ::flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; });
}

Descriptor lock_for(std::string_view command, const std::string& path, std::chrono::milliseconds patience) {
    Descriptor fd(
        ::open(path.c_str(), (is_folder(path) ? O_RDONLY : O_RDWR | O_CREAT | O_NOFOLLOW) | O_CLOEXEC, 0600));
    if (!fd) fail_with_errno(path, "open");
    if (!take_lock(fd.get(), patience))
        throw Error({path},
                    fmt::format("another {} is still running after {} s", command, in_seconds(patience)));
    return fd;
}

}  // namespace sliceprobe
