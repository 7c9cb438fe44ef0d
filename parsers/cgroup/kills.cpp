#include "parsers/cgroup/kills.hpp"

#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/values.hpp"

namespace sliceprobe {
namespace {

// Each group of cgroup v1 has only its own.
std::uint64_t kills_below(const FileSource& source, const std::string& top, const std::string& passed_over) {
    std::uint64_t kills = 0;
    for (std::vector<std::string> waiting{top}; !waiting.empty();) {
        const std::string folder = std::move(waiting.back());
        waiting.pop_back();
        if (folder == passed_over) continue;
        const std::string path = folder + "/memory.oom_control";
        const auto own = find_counter(source.read(path).value_or(File{}), "oom_kill").value_or(0);
        if (own == 0 && folder != top) source.forget(path);  // A recording names no service without a kill.
        kills += own;
        for (const auto& name : source.list(folder, Entries::folders))
            waiting.push_back((folder + '/').append(name));
    }
    return kills;
}

std::uint64_t kills_on_host(const FileSource& source) {
    const auto only_kills = [](const File& file) {
        return "oom_kill " + std::to_string(find_counter(file, "oom_kill").value_or(0)) + '\n';
    };
    return find_counter(source.read_redacted("/proc/vmstat", mebibyte, only_kills).value_or(File{}),
                        "oom_kill")
        .value_or(0);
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

}  // namespace sliceprobe
