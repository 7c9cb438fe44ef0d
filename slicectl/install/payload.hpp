#pragma once

#include <map>
#include <string>

namespace sliceprobe {

/// All that the installer brings. It is read first, since the tree's owner may not be able to.
struct Payload {
    std::string folder;                           ///< `packaging`.
    std::string slicectl;                         ///< The path of this program.
    std::map<std::string, std::string> programs;  ///< For `im/sliceprobe`, by name.
    std::string shim;
    std::string settings;

    /// `folder` is found beside this program if it is empty.
    static Payload read(std::string folder);
};

}  // namespace sliceprobe
