#include "parsers/settings/state.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/descriptor.hpp"
#include "base/file.hpp"

namespace sliceprobe {
namespace {

// Lines of "node ID reserved" or "node ID freed SECONDS".
Holds parse_holds(const File& file) {
    Holds holds;
    for (auto rest = file.value(); !rest.empty();) {
        auto line = take_line(rest);
        position_among(take_word(line), {"node"}, file.place());
        const auto id = static_cast<unsigned>(parse_unsigned(take_word(line), file.place(), NodeSet::max_id));
        holds[id] = std::nullopt;
        if (parse_choice<bool>(take_word(line), {{"reserved", false}, {"freed", true}}, file.place())) {
            const std::chrono::seconds since(parse_unsigned(take_word(line), file.place(), INT64_MAX));
            holds[id] = std::chrono::sys_seconds(since);
        }
    }
    return holds;
}

}  // namespace

Holds read_holds(const std::string& path) {
    const Descriptor fd(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    const auto is_lost = [] {
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EACCES;
    };
    if (!fd && is_lost()) return {};
    struct stat status {};
    if (!fd || ::fstat(fd.get(), &status) != 0) fail_with_errno(path, "open");
    const bool trusted = S_ISREG(status.st_mode) && status.st_uid == ::geteuid() && status.st_nlink == 1;
    if (!trusted || static_cast<std::size_t>(status.st_size) > mebibyte) return {};
    File file{path, {}};
    read_to_end(fd.get(), file, mebibyte);
    try {
        return parse_holds(file);
    } catch (const Error&) {
        return {};
    }
}

}  // namespace sliceprobe
