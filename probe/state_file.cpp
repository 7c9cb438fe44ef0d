#include "probe/state_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/write.hpp"

namespace sliceprobe {

void write_holds(const std::string& path, const Holds& holds) {
    std::string text;
    for (const auto& [node, since] : holds) {
        text += since ? fmt::format("node {} freed {}\n", node, since->time_since_epoch().count())
                      : fmt::format("node {} reserved\n", node);
    }
    // Renaming over /dev/null, as root, would replace it.
    struct stat status {};
    if (::lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
        throw Error({path}, "not a regular file");
    }
    std::string draft = path + ".XXXXXX";
    const Descriptor fd(::mkostemp(draft.data(), O_CLOEXEC));
    if (!fd) fail_with_errno(path, "write");
    try {
        write_all(fd.get(), text, path);
        if (::fsync(fd.get()) != 0 || std::rename(draft.c_str(), path.c_str()) != 0)
            fail_with_errno(path, "write");
    } catch (const Error&) {
        ::unlink(draft.c_str());
        throw;
    }
}

}  // namespace sliceprobe
