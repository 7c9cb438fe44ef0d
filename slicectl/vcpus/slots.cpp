#include "slicectl/vcpus/slots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace sliceprobe {
namespace {

VcpuSlot parse_slot(const nlohmann::json& entry, const Place& place) {
    VcpuSlot slot{.type = entry.at("type").get<std::string>(),
                  .properties = entry.at("props").get<std::map<std::string, std::int64_t>>(),
                  .vcpus = parse_unsigned(entry.at("vcpus-count").dump(), place, 1024),
                  .plugged = entry.contains("qom-path")};
    if (slot.vcpus == 0) throw Error(place, entry.dump(), "a slot without vCPUs");
    const std::string ours = std::string("/machine/peripheral/").append(vcpu_id_prefix);
    if (const auto path = entry.value("qom-path", ""); path.starts_with(ours)) {
        slot.serial = parse_unsigned(path.substr(ours.size()), place, INT32_MAX);
    }
    return slot;
}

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

std::vector<VcpuSlot> parse_vcpu_slots(const nlohmann::json& reply, const Place& place) {
    if (!reply.is_array() || reply.empty()) throw Error(place, reply.dump(), "not a list of CPU slots");
    std::vector<VcpuSlot> slots;
    for (const auto& entry : reply) {
        try {
            slots.push_back(parse_slot(entry, place));
        } catch (const nlohmann::json::exception&) {
            throw Error(place, entry.dump(), "not a CPU slot");
        }
    }
    return slots;
}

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
