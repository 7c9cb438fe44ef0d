#include <sys/klog.h>

#include "base/id_list.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/usage.hpp"
#include "parsers/cgroup/values.hpp"
#include "parsers/libvirt/names.hpp"

namespace sliceprobe {
namespace {

std::uint64_t kills_in(const File& file) {
    return find_counter(file, "oom_kill").value_or(0);
}

// On cgroup v1, the counter of a group leaves out the groups below it.
std::uint64_t kills_below(const FileSource& source, const std::string& top, const std::string& passed_over) {
    std::uint64_t kills = 0;
    for (std::vector<std::string> waiting{top}; !waiting.empty();) {
        const std::string folder = std::move(waiting.back());
        waiting.pop_back();
        if (folder == passed_over) continue;
        const std::string path = folder + "/memory.oom_control";
        const auto own = kills_in(source.read(path).value_or(File{}));
        if (own == 0 && folder != top) source.forget(path);  // A recording names no service without a kill.
        kills += own;
        for (const auto& name : source.list(folder, Entries::folders))
            waiting.push_back((folder + '/').append(name));
    }
    return kills;
}

std::uint64_t kills_on_host(const FileSource& source) {
    const auto only_kills = [](const File& file) {
        return "oom_kill " + std::to_string(kills_in(file)) + '\n';
    };
    return kills_in(source.read_redacted("/proc/vmstat", mebibyte, only_kills).value_or(File{}));
}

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
    kill.vm = vm_holding(kill.victim.text()).value_or("");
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

std::optional<OomCounters> read_kills_in(const FileSource& source, const CgroupTree& tree,
                                         const CgroupPath& path) {
    auto counters = Controller(source, tree.memory, path).oom_counters();
    if (counters && tree.memory && !tree.memory->is_v2() && kills_on_host(source) != 0)
        counters->kills.value = kills_below(source, tree.memory->folder_of(path), "");
    return counters;
}

std::optional<OomCounters> read_kills_of_vms(const FileSource& source, const CgroupTree& tree,
                                             const CgroupPath& slice) {
    if (slice.is_root()) return std::nullopt;
    auto counters = Controller(source, tree.memory, slice).oom_counters();
    if (!tree.memory || tree.memory->is_v2()) return counters;
    const std::uint64_t all = kills_on_host(source);
    if (all <= (counters ? counters->kills.value : 0)) return counters;
    const auto others =
        kills_below(source, tree.memory->folder_of(tree.memory->top), tree.memory->folder_of(slice));
    return OomCounters{.kills = {all - std::min(all, others), "/proc/vmstat"}, .may_be_others = true};
}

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
