#include "base/private_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace sliceprobe {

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
