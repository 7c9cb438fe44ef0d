#pragma once

#include <string>
#include <vector>

#include "parsers/source/file_source.hpp"

namespace sliceprobe {

struct CgroupMount {
    std::string point;
    std::string root = "/";  ///< The cgroup that appears at the mount point.
    std::string type;        ///< `cgroup`, `cgroup2`, or the old `cpuset`.
    std::string options;

    bool has_option(std::string_view option) const;
    bool operator==(const CgroupMount&) const = default;
};

/// `/proc/self/mountinfo`, or else `/proc/mounts`.
std::optional<File> read_mount_table(const FileSource& source);

/// The cgroup mounts of either kind of table, less those that a later one on the same point hides.
std::vector<CgroupMount> parse_cgroup_mounts(const File& table);

/// A `mountinfo` line for `mount`, with only the options that the probe looks at.
std::string mountinfo_line(const CgroupMount& mount);

}  // namespace sliceprobe
