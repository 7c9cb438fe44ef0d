#include "slicectl/exec/pool_file.hpp"

#include <fmt/format.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/id_list.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t most_pools = 1024;
// yaml-cpp reads ahead through brackets before its own depth guard applies, at 200 bytes for each.
constexpr std::ptrdiff_t most_brackets = 10'000;

Place place_of(const File& file, const YAML::Node& node, std::string_view key) {
    return file.place(node.Mark().line + 1, key);
}

std::optional<YAML::Node> field(const File& file, const YAML::Node& map, std::string_view key) {
    std::optional<YAML::Node> found;
    if (!map.IsMap()) return found;
    for (const auto& entry : map) {
        if (lower_case(entry.first.Scalar()) != lower_case(key)) continue;
        if (found) throw Error(place_of(file, entry.first, key), "set twice");
        found.emplace(entry.second);
    }
    return found;
}

CpuPool parse_pool(const File& file, const YAML::Node& key, const YAML::Node& body) {
    CpuPool pool{key.Scalar()};
    if (lower_case(pool.name).starts_with("exclusive")) pool.type = PoolType::exclusive;
    if (lower_case(pool.name).starts_with("shared")) pool.type = PoolType::shared;

    const auto cpus = field(file, body, "cpus");
    if (cpus && cpus->IsScalar())
        pool.cpus = typed_list<CpuSet>(cpus->Scalar(), place_of(file, *cpus, pool.name));
    if (pool.cpus.empty())
        throw Error(place_of(file, key, pool.name), "needs 'cpus' as text, such as \"2-6,9\"");
    const auto policy = field(file, body, "hyperThreadingPolicy");
    if (policy && !policy->IsNull() && !(policy->IsScalar() && policy->Scalar().empty())) {
        pool.threads = parse_threads(policy->Scalar(), place_of(file, *policy, pool.name));
    }
    return pool;
}

YAML::Node load(const File& file) {
    if (std::ranges::count(file.text, '[') + std::ranges::count(file.text, '{') > most_brackets) {
        throw Error(file.place(), "YAML nested too deeply: more than the limit of 10000 brackets");
    }
    // YAML allows a lone CR to end a line, and yaml-cpp does not know it.
    std::string text = file.text;
    if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
    try {
        return YAML::Load(text);
    } catch (const YAML::DeepRecursion& error) {
        throw Error(file.place(),
                    fmt::format("YAML nested deeper than the limit of {} levels", error.depth()));
    } catch (const YAML::Exception& error) {
        throw Error(file.place(error.mark.line + 1), "malformed YAML: " + error.msg);
    }
}

}  // namespace

Threads parse_threads(std::string_view text, const Place& place) {
    return parse_choice<Threads>(
        text, {{"singleThreaded", Threads::single}, {"multiThreaded", Threads::multi}}, place);
}

CpuPools parse_pools(const File& file) {
    const auto map = field(file, load(file), "pools");
    if (!map || !map->IsMap() || map->size() == 0)
        throw Error(file.place(), "has no 'pools' with named pools below it");
    if (map->size() > most_pools) throw Error(file.place(), "more than the limit of 1024 pools");
    CpuPools pools{file.path, {}};
    std::size_t listed = 0;
    for (const auto& entry : *map) {
        CpuPool pool = parse_pool(file, entry.first, entry.second);
        const Place place = place_of(file, entry.first, pool.name);
        if (std::ranges::count(pools.pools, pool.name, &CpuPool::name) != 0)
            throw Error(place, "a second pool of this name");
        listed += pool.cpus.size();
        if (listed > CpuSet::max_id + 1)
            throw Error(place, "the pools list more than the limit of 65536 CPUs");
        pools.pools.push_back(std::move(pool));
    }
    return pools;
}

}  // namespace sliceprobe
