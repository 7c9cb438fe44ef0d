#include "slicectl/vcpus/resize.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace sliceprobe {
namespace {

// The widest level first, so that a core is filled before the next is begun.
auto position(const VcpuSlot& slot) {
    constexpr std::array levels{"drawer-id",  "book-id",   "socket-id", "die-id",
                                "cluster-id", "module-id", "core-id",   "thread-id"};
    std::array<std::int64_t, levels.size()> ids{};
    std::ranges::transform(levels, ids.begin(), [&](const char* level) {
        const auto found = slot.properties.find(level);
        return found == slot.properties.end() ? 0 : found->second;
    });
    return ids;
}

}  // namespace

VmSize size_of(const std::vector<VcpuSlot>& slots) {
    VmSize size;
    for (const auto& slot : slots) {
        size.maximum += slot.vcpus;
        if (slot.plugged) size.now += slot.vcpus;
        if (slot.plugged && !slot.serial) size.boot += slot.vcpus;
    }
    return size;
}

Resize plan_resize(std::vector<VcpuSlot> slots, std::size_t target) {
    const VmSize size = size_of(slots);
    if (target > size.maximum) {
        throw Error(fmt::format("{} vCPUs are needed, but the VM's maximum is {}", target, size.maximum));
    }
    Resize plan{.result = size.now};
    std::ranges::sort(slots, std::greater{}, &VcpuSlot::serial);
    for (const auto& slot : slots) {
        if (!slot.serial || plan.result - slot.vcpus < target) break;
        plan.result -= slot.vcpus;
        plan.remove.push_back(slot);
    }
    unsigned serial = slots.empty() ? 0 : slots.front().serial.value_or(0);
    std::ranges::sort(slots, {}, position);
    for (auto& slot : slots) {
        if (slot.plugged || plan.result >= target) continue;
        plan.result += slot.vcpus;
        slot.serial = ++serial;
        plan.add.push_back(std::move(slot));
    }
    return plan;
}

}  // namespace sliceprobe
