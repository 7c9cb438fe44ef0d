#include "output/json.hpp"

#include <nlohmann/json.hpp>

namespace sliceprobe {
namespace {

using Json = nlohmann::ordered_json;

// ASCII only, so that no name can steer a terminal.
template <class Document>
std::string text_of(const Document& document) {
    return document.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

template <class Set>
std::vector<unsigned> ids(const Set& set) {
    return {set.begin(), set.end()};
}

Json node_json(const ReportedNode& node, const CpuSet& pinnable) {
    Json cores = Json::array();
    for (const auto& core : node.cores) {
        cores.push_back(
            {{"id", core.id}, {"cpus", ids(core.cpus)}, {"reserved_cpus", ids(core.cpus - pinnable)}});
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
    return text_of(Json{{"slice", capacity.slice},
                        {"status", status},
                        {"total_cpu_percent", capacity.cpu},
                        {"total_memory_kib", capacity.memory.kib()},
                        {"allowed_cpus", ids(capacity.allowed)},
                        {"ignored_cpus", ids(capacity.ignored)},
                        {"reserved_cpus", ids(capacity.reserved)},
                        {"allowed_nodes", ids(capacity.mems)},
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
    return text_of(document);
}

std::string as_json(std::string_view slice, const Findings& findings) {
    Json list = Json::array();
    for (const auto& finding : findings) {
        list.push_back({{"name", finding.name},
                        {"severity", name_of(finding.severity)},
                        {"evidence", finding.evidence},
                        {"consequence", finding.consequence},
                        {"remedy", finding.remedy.empty() ? Json() : Json(finding.remedy)}});
    }
    return text_of(Json{{"slice", slice}, {"findings", list}});
}

// Sorted keys: an ordered_json object would look each path up by a linear search.
std::string as_json(const Recording& recording) {
    return text_of(nlohmann::json{{"format", Recording::format},
                                  {"version", Recording::version},
                                  {"files", recording.files},
                                  {"folders", recording.folders}});
}

}  // namespace sliceprobe
