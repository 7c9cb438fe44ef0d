#include "slicectl/partition/tuned.hpp"

#include <thread>

#include "base/waiting.hpp"
#include "parsers/cgroup/values.hpp"
#include "slicectl/change/kernel_files.hpp"

namespace sliceprobe {

void wait_for_tuned(const Machine& machine) {
    constexpr std::chrono::seconds quiet_time(4);
    constexpr std::uint64_t idle_microseconds = 40'000;
    const auto used = [&]() -> std::optional<std::uint64_t> {
        const std::string path = slice_file("system.slice/tuned.service", "cpu.stat");
        return find_counter({path, machine.knob(path).value_or("")}, "usage_usec");
    };
    const Deadline deadline(std::chrono::minutes(2));
    for (auto before = used(); before && !deadline.has_passed();) {
        std::this_thread::sleep_for(quiet_time);
        const auto now = used();
        if (now && *now - *before < idle_microseconds) return;
        before = now;
    }
}

}  // namespace sliceprobe
