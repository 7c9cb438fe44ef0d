#include <filesystem>
#include <set>

#include "base/file.hpp"
#include "probe/commands.hpp"
#include "support/catch.hpp"

using namespace sliceprobe;

namespace {

// The status is prose, and FREE and USED were different a moment later; an expected report may omit them.
std::multiset<std::string> lasting_lines(std::string_view report) {
    std::multiset<std::string> lines;
    while (!report.empty()) {
        std::string line(take_line(report));
        if (line.starts_with("CGROUP_STATUS")) continue;
        for (const std::string field : {", FREE = \"", ", USED = \""}) {
            if (const auto at = line.find(field); at != std::string::npos) {
                line.erase(at, line.find('"', at + field.size()) + 1 - at);
            }
        }
        lines.insert(line);
    }
    return lines;
}

std::string slice_in(std::string_view report) {
    report.remove_prefix(report.find("CGROUP_SLICE"));
    take_until(report, '"');
    return std::string(take_until(report, '"'));
}

}  // namespace

TEST_CASE("every fixture gives its expected report") {
    int hosts = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(FIXTURES)) {
        const auto folder = entry.path().parent_path().filename();
        if (entry.path().extension() != ".json" || (folder != "recorded" && folder != "reconstructed"))
            continue;
        INFO(entry.path());
        const File expected =
            read_named_file(std::filesystem::path(entry).replace_extension(".report.txt"), mebibyte);
        const auto got = report_command.run({.slice = slice_in(expected.text)}, {}, *open_root(entry.path()));
        CHECK(lasting_lines(got.text) == lasting_lines(expected.text));
        ++hosts;
    }
    CHECK(hosts >= 20);
}

TEST_CASE("the Xeon's nodes have their MemFree free, since the limit leaves more") {
    const auto text = report_command.run({}, {}, *open_root(FIXTURES "/reconstructed/xeon-4114.json")).text;
    CHECK_HOLDS(text, R"(NODE_ID = "0", TOTAL = "166373912", FREE = "7297164")");
    CHECK_HOLDS(text, R"(NODE_ID = "1", TOTAL = "167772160", FREE = "26467428")");
}
