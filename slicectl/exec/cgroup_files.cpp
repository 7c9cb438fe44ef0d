#include "slicectl/exec/cgroup_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/write.hpp"

namespace sliceprobe {

// The kernel gives a list of processes in several reads, which `read_condensed` makes to the end.
std::vector<std::string> words_in(const FileSource& source, const std::string& path) {
    try {
        const auto whole = [](std::string_view line) { return std::string(line) + ' '; };
        return typed_words(source.read_condensed(path, 16 * mebibyte, whole).value_or(File{}).text);
    } catch (const Changed&) {
        return {};
    }
}

bool lists_cpuset(const FileSource& source, const std::string& path) {
    return std::ranges::count(words_in(source, path), "cpuset") != 0;
}

void write_setting(const std::string& path, const std::string& value) {
    const Descriptor fd(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!fd) fail_with_errno(path, "open");
    write_all(fd.get(), value, fmt::format("{}: '{}'", path, value));
}

}  // namespace sliceprobe
