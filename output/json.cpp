#include "output/formats.hpp"

#include "output/json_text.hpp"

namespace sliceprobe {
namespace {

Json node_json(const ReportedNode& node, const CpuSet& pinnable) {
    Json cores = Json::array();
    for (const auto& core : node.cores) {
        cores.push_back({{"id", core.id},
                         {"cpus", id_array(core.cpus)},
                         {"reserved_cpus", id_array(core.cpus - pinnable)}});
    }
    Json pools = Json::array();
    for (const auto& pool : node.pools) {
        pools.push_back(
            {{"size_kib", pool.page_size.kib()}, {"pages", pool.pages}, {"free_pages", pool.free}});
    }
    return {{"id", node.id},
            {"total_kib", node.total.kib()},
            {"free_kib", node.free.kib()},
            {"used_kib", node.used().kib()},
            {"nodes_by_distance", node.by_distance},
            {"hugepages", pools},
            {"cores", cores}};
}

}  // namespace

std::string as_json(const Capacity& capacity, std::string_view status) {
    Json nodes = Json::array();
    for (const auto& node : capacity.nodes) nodes.push_back(node_json(node, capacity.pinnable));
    return json_text(Json{{"slice", capacity.slice},
                          {"status", status},
                          {"total_cpu_percent", capacity.cpu},
                          {"total_memory_kib", capacity.memory.kib()},
                          {"allowed_cpus", id_array(capacity.allowed)},
                          {"ignored_cpus", id_array(capacity.ignored)},
                          {"reserved_cpus", id_array(capacity.reserved)},
                          {"allowed_nodes", id_array(capacity.mems)},
                          {"nodes", nodes}});
}

std::string as_json(const Usage& usage) {
    Json document{{"slice", usage.slice},
                  {"used_memory_kib", usage.used_memory.kib()},
                  {"free_memory_kib", usage.free_memory.kib()}};
    if (usage.cpu) {
        document["used_cpu_percent"] = usage.cpu->used;
        document["free_cpu_percent"] = usage.cpu->free;
    }
    return json_text(document);
}

std::string as_json(std::string_view slice, const Findings& findings) {
    Json list = Json::array();
    for (const auto& finding : findings) list.push_back(finding_json(finding));
    return json_text(Json{{"slice", slice}, {"findings", list}});
}

// An ordered object looks each new key up by a linear search, so the sorted paths go in as they are.
std::string as_json(const Recording& recording) {
    Json files = Json::object();
    auto& entries = static_cast<Json::object_t::Container&>(files.get_ref<Json::object_t&>());
    entries.reserve(recording.files.size());
    for (const auto& [path, text] : recording.files) entries.emplace_back(path, text);
    Json document{{"files", std::move(files)},
                  {"folders", recording.folders},
                  {"format", Recording::format},
                  {"version", Recording::version}};
    if (!recording.links.empty()) document["links"] = recording.links;
    return json_text(document);
}

}  // namespace sliceprobe
