#include "parsers/kernel/mounts.hpp"

#include <fmt/format.h>

#include <map>

namespace sliceprobe {
namespace {

constexpr std::size_t table_size_limit = 64 * mebibyte;

// The kernel writes a space, tab, newline or backslash as three octal digits after a backslash.
std::string plain_field(std::string_view field) {
    return unescaped(field, "\\", 3, 8);
}

std::string escaped(std::string_view text) {
    std::string field;
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        field += byte <= ' ' || byte > '~' || c == '\\' ? fmt::format("\\{:03o}", byte) : std::string(1, c);
    }
    return field;
}

struct Fields {
    std::string_view root = "/";
    std::string_view point;
    std::string_view type;
    std::string_view options;
};

// Fields are cut at single spaces, since a mount's source can be empty.
Fields mountinfo_fields(std::string_view line) {
    Fields fields;
    for (int skipped = 0; skipped < 3; ++skipped) take_until(line, ' ');
    fields.root = take_until(line, ' ');
    fields.point = take_until(line, ' ');
    const auto dash = line.find(" - ");
    if (dash == std::string_view::npos) return fields;
    auto after = line.substr(dash + 3);
    fields.type = take_until(after, ' ');
    take_until(after, ' ');
    fields.options = take_word(after);
    return fields;
}

Fields mounts_fields(std::string_view line) {
    Fields fields;
    take_until(line, ' ');
    fields.point = take_until(line, ' ');
    fields.type = take_until(line, ' ');
    fields.options = take_word(line);
    return fields;
}

}  // namespace

bool CgroupMount::has_option(std::string_view option) const {
    if (type == "cpuset" && (option == "cpuset" || option == "noprefix")) return true;
    for (std::string_view rest = options; !rest.empty();) {
        if (take_until(rest, ',') == option) return true;
    }
    return false;
}

std::optional<File> read_mount_table(const FileSource& source) {
    auto table = source.read_up_to("/proc/self/mountinfo", table_size_limit);
    if (!table) return source.read_up_to("/proc/mounts", table_size_limit);
    return table;
}

std::vector<CgroupMount> parse_cgroup_mounts(const File& table) {
    const bool is_mountinfo = table.path.ends_with("mountinfo");
    std::map<std::string, CgroupMount> by_point;
    std::string_view rest = table.text;
    for (std::size_t number = 1; !rest.empty(); ++number) {
        auto line = take_until(rest, '\n');
        if (trim(line).empty()) continue;
        line.remove_prefix(line.find_first_not_of('\0'));
        const Fields fields = is_mountinfo ? mountinfo_fields(line) : mounts_fields(line);
        if (fields.options.empty()) throw Error(table.place(number), line, "not a line of a mount table");
        if (fields.type != "cgroup" && fields.type != "cgroup2" && fields.type != "cpuset") continue;
        // A path would be cut short at the NUL, and lead to another folder.
        if (trim(line).find('\0') != std::string_view::npos) {
            throw Error(table.place(number), line, "holds a NUL byte");
        }
        const std::string point = plain_field(fields.point);
        if (!point.starts_with('/') || (point + '/').find("/../") != std::string::npos) {
            throw Error(table.place(number), point, "not a mount point");
        }
        by_point[point] = {point, plain_field(fields.root), std::string(fields.type),
                           std::string(fields.options)};
    }
    std::vector<CgroupMount> mounts;
    mounts.reserve(by_point.size());
    for (auto& entry : by_point) mounts.push_back(std::move(entry.second));
    return mounts;
}

std::string mountinfo_line(const CgroupMount& mount) {
    std::string options = "rw";
    for (const char* option : {"cpuset", "cpu", "cpuacct", "memory", "hugetlb", "name=systemd", "noprefix",
                               "memory_hugetlb_accounting"}) {
        if (mount.has_option(option)) options += fmt::format(",{}", option);
    }
    return fmt::format("0 0 0:0 {} {} rw - {} cgroup {}\n", escaped(mount.root), escaped(mount.point),
                       mount.type, options);
}

}  // namespace sliceprobe
