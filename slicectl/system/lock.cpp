#include "slicectl/system/lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "base/file.hpp"
#include "slicectl/system/waiting.hpp"

namespace sliceprobe {

Descriptor lock_for(std::string_view command, const std::string& path, std::chrono::milliseconds patience) {
    Descriptor fd(::open(path.c_str(), (is_folder(path) ? O_RDONLY : O_RDWR | O_CREAT) | O_CLOEXEC, 0600));
    if (!fd) fail_with_errno(path, "open");
    // Some network file systems have no locks.
    const auto is_free = [&] { return ::flock(fd.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; };
    if (!Deadline(patience).poll_until(is_free))
        throw Error({path},
                    fmt::format("another {} is still running after {} s", command, in_seconds(patience)));
    return fd;
}

}  // namespace sliceprobe
