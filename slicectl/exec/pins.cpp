#include "slicectl/exec/pins.hpp"

#include <fmt/format.h>

#include "slicectl/exec/cgroup_files.hpp"
#include "slicectl/system/scheduler.hpp"
#include "slicectl/system/self.hpp"

namespace sliceprobe {

SavedPins::SavedPins(const std::string& folder) {
    for (std::vector<std::string> waiting{folder}; !waiting.empty();) {
        const std::string cgroup = std::move(waiting.back());
        waiting.pop_back();
        for (const auto& word : words_in(live_host(), cgroup + "/cgroup.threads")) {
            // A thread of another PID namespace is listed as 0.
            const auto thread = static_cast<pid_t>(parse_unsigned(word, {cgroup}, INT32_MAX));
            if (auto cpus = thread == 0 ? std::nullopt : affinity_of(thread))
                pins_[thread] = std::move(*cpus);
        }
        for (const auto& name : live_host().list(cgroup, Entries::folders))
            waiting.push_back(fmt::format("{}/{}", cgroup, name));
    }
}

void SavedPins::restore() const {
    for (const auto& [thread, before] : pins_) {
        const CpuSet now = affinity_of(thread).value_or(before);
        if (now != before && (before - now).empty()) try_set_affinity(thread, before);
    }
}

}  // namespace sliceprobe
