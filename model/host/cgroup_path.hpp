#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace sliceprobe {

constexpr std::string_view default_vm_slice = "machine.slice";

/// A cgroup, as folder names from the root of its tree. It cannot lead out of the tree.
class CgroupPath {
public:
    static constexpr std::size_t max_depth = 64;

    /// A systemd slice (`a-b.slice`), a folder in the root (`machine`), or a path (`/a/b`).
    static CgroupPath from_name(std::string_view name, const Place& place);

    std::size_t depth() const { return parts_.size(); }
    bool is_root() const { return parts_.empty(); }
    const std::vector<std::string>& parts() const { return parts_; }
    CgroupPath ancestor(std::size_t depth) const;
    CgroupPath child(std::string name) const;
    bool holds(const CgroupPath& other) const;

    /// `/a/b`, or `/`.
    std::string text() const;
    /// The systemd slice that has this cgroup, if one can.
    std::optional<std::string> unit() const;
    /// What to pass to `--slice`: the unit, or else the path.
    std::string name() const { return unit().value_or(text()); }

    bool operator==(const CgroupPath&) const = default;

private:
    std::vector<std::string> parts_;
};

}  // namespace sliceprobe
