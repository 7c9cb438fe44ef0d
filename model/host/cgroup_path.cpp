#include "model/host/cgroup_path.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace sliceprobe {
namespace {

constexpr std::string_view slice_suffix = ".slice";
constexpr std::size_t longest_folder_name = 255;

// systemd keeps a folder's name from being taken for one of the kernel's files.
std::string folder_of_unit(const std::string& unit) {
    constexpr std::array clashes{"_",   ".",      "cgroup.", "cpu.",     "cpuacct.", "cpuset.",
                                 "io.", "blkio.", "memory.", "devices.", "pids."};
    const bool clash = std::ranges::any_of(clashes, [&](const char* p) { return unit.starts_with(p); });
    return clash ? "_" + unit : unit;
}

bool has_valid_dashes(std::string_view stem) {
    return !stem.empty() && stem.front() != '-' && stem.back() != '-' &&
           stem.find("--") == std::string_view::npos;
}

std::string_view stem_of(std::string_view unit) {
    return unit.substr(0, unit.size() - slice_suffix.size());
}

std::vector<std::string> folders_of_slice(std::string_view stem) {
    std::vector<std::string> folders;
    for (std::size_t end = 1; end <= stem.size(); ++end) {
        if (end == stem.size() || stem[end] == '-') {
            folders.push_back(folder_of_unit(std::string(stem.substr(0, end)).append(slice_suffix)));
        }
    }
    return folders;
}

std::vector<std::string> folders_of_path(std::string_view path) {
    std::vector<std::string> folders;
    while (!path.empty()) {
        const auto part = path.substr(0, path.find('/'));
        if (!part.empty() && part != ".") folders.emplace_back(part);
        path.remove_prefix(std::min(part.size() + 1, path.size()));
    }
    return folders;
}

}  // namespace

CgroupPath CgroupPath::from_name(std::string_view name, const Place& place) {
    if (name.empty()) throw Error(place, name, "a slice needs a name; the root is /");
    if (name.size() > 4096) throw Error(place, name, "longer than the limit of 4096 bytes");
    if (name.find('\0') != std::string_view::npos) throw Error(place, name, "holds a NUL byte");
    CgroupPath path;
    if (name == "-.slice") return path;
    if (name.find('/') == std::string_view::npos && name.ends_with(slice_suffix)) {
        if (!has_valid_dashes(stem_of(name))) {
            throw Error(place, name,
                        "a slice's name cannot be empty or have a leading, trailing or double dash");
        }
        path.parts_ = folders_of_slice(stem_of(name));
    } else {
        path.parts_ = folders_of_path(name);
    }
    if (path.depth() > max_depth) {
        throw Error(place, name, fmt::format("deeper than the limit of {} levels", max_depth));
    }
    for (const auto& part : path.parts_) {
        if (part == "..") throw Error(place, name, "'..' could leave the cgroup tree");
        if (part.size() > longest_folder_name) throw Error(place, name, "a level is longer than 255 bytes");
    }
    return path;
}

CgroupPath CgroupPath::ancestor(std::size_t depth) const {
    CgroupPath path = *this;
    path.parts_.resize(std::min(depth, parts_.size()));
    return path;
}

CgroupPath CgroupPath::child(std::string name) const {
    CgroupPath path = *this;
    path.parts_.push_back(std::move(name));
    return path;
}

bool CgroupPath::holds(const CgroupPath& other) const {
    return depth() <= other.depth() && std::equal(parts_.begin(), parts_.end(), other.parts_.begin());
}

std::string CgroupPath::text() const {
    return fmt::format("/{}", fmt::join(parts_, "/"));
}

std::optional<std::string> CgroupPath::unit() const {
    if (is_root() || !parts_.back().ends_with(slice_suffix)) return std::nullopt;
    std::string unit = parts_.back().substr(parts_.back().starts_with('_') ? 1 : 0);
    const bool legal = std::ranges::all_of(unit, [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
               std::string_view(":-_.\\").find(c) != std::string_view::npos;
    });
    if (!legal || !has_valid_dashes(stem_of(unit)) || folders_of_slice(stem_of(unit)) != parts_) {
        return std::nullopt;
    }
    return unit;
}

}  // namespace sliceprobe
