#include "parsers/kernel/oom_log.hpp"

#include <sys/klog.h>

#include "base/id_list.hpp"
#include "parsers/libvirt/names.hpp"

namespace sliceprobe {
namespace {

// A list of nodes has commas too, so a value ends at the next comma that no digit follows.
std::string_view oom_field(std::string_view line, std::string_view key) {
    const auto at = line.find(key);
    if (at == std::string_view::npos) return {};
    line.remove_prefix(at + key.size());
    auto end = line.find(',');
    while (end < line.size() - 1 && std::isdigit(static_cast<unsigned char>(line[end + 1])) != 0)
        end = line.find(',', end + 1);
    return line.substr(0, end);
}

OomKill parse_oom_kill(std::string_view line) {
    OomKill kill{CgroupPath::from_name(oom_field(line, ",task_memcg="), {})};
    for (const auto& folder : kill.victim.parts()) {
        if (auto name = vm_of_folder(folder)) kill.vm = std::move(*name);
    }
    const auto constraint = oom_field(line, "constraint=");
    if (constraint == "CONSTRAINT_MEMCG")
        kill.at_limit = CgroupPath::from_name(oom_field(line, ",oom_memcg="), {});
    if (constraint == "CONSTRAINT_CPUSET")
        kill.nodes = typed_list<NodeSet>(oom_field(line, ",mems_allowed="), {});
    if (constraint == "CONSTRAINT_MEMORY_POLICY")
        kill.nodes = typed_list<NodeSet>(oom_field(line, ",nodemask="), {});
    return kill;
}

}  // namespace

std::vector<OomKill> parse_oom_kills(std::string_view log) {
    std::vector<OomKill> kills;
    while (!log.empty()) {
        const auto line = take_line(log);
        if (line.find("oom-kill:constraint=") == std::string_view::npos) continue;
        try {
            kills.push_back(parse_oom_kill(line));
        } catch (const Error&) {
            continue;  // The kernel cuts a long line short.
        }
    }
    return kills;
}

std::vector<OomKill> read_oom_kills(const FileSource& source) {
    constexpr int read_all = 3;
    if (!source.is_live()) return {};
    std::string log(4 * mebibyte, '\0');
    const int size = ::klogctl(read_all, log.data(), static_cast<int>(log.size()));
    log.resize(static_cast<std::size_t>(std::max(size, 0)));
    return parse_oom_kills(log);
}

}  // namespace sliceprobe
