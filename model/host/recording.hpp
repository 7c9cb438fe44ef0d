#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace sliceprobe {

/// A host's files, by absolute path.
struct Recording {
    static constexpr std::string_view format = "sliceprobe-recording";
    static constexpr unsigned version = 1;

    std::map<std::string, std::string> files;
    std::set<std::string> folders;  ///< Those that no file's path implies. A bare cgroup is a fact.
    std::map<std::string, std::string> links;  ///< With their targets, as `readlink` gives them.
};

}  // namespace sliceprobe
