#include "slicectl/vcpus/slots.hpp"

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

}  // namespace sliceprobe
