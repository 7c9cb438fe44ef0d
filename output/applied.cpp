#include "output/applied.hpp"

#include <nlohmann/json.hpp>

namespace sliceprobe {
namespace {

nlohmann::ordered_json recorded_pages(const std::vector<NodePages>& list) {
    auto entries = nlohmann::ordered_json::array();
    for (const auto& entry : list) {
        entries.push_back(
            {{"node", entry.node}, {"size_kib", entry.page_size.kib()}, {"pages", entry.pages}});
    }
    return entries;
}

}  // namespace

std::string as_json(const Applied& applied) {
    using nlohmann::ordered_json;
    auto slices = ordered_json::array();
    for (const auto& share : applied.slices) {
        slices.push_back(
            {{"name", share.name},
             {"cpus", share.cpus.ranges()},
             {"mems", share.mems.ranges()},
             {"memory_max_bytes", share.memory_max ? ordered_json(share.memory_max->count) : ordered_json()},
             {"hugepages", recorded_pages(share.hugepages)},
             {"services", share.services}});
    }
    auto devices = ordered_json::array();
    for (const auto& device : applied.devices) {
        devices.push_back({{"name", device.name}, {"nodes", device.nodes.ranges()}});
    }
    ordered_json document{{"format", Applied::format},
                          {"version", Applied::version},
                          {"online", applied.online.ranges()},
                          {"memory_bytes", applied.memory.count},
                          {"steers_interrupts", applied.steers_interrupts},
                          {"slices", slices},
                          {"found_pages", recorded_pages(applied.host_pages)},
                          {"devices", devices}};
    if (applied.kernel_memory) document["kernel_memory_bytes"] = applied.kernel_memory->count;
    for (const auto& [name, size] : applied.memory_shares)
        document["memory_shares"].push_back({{"name", name}, {"bytes", size.count}});
    return document.dump(1, ' ', false, ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace sliceprobe
