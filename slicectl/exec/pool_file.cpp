#include "slicectl/exec/pool_file.hpp"

#include <fmt/format.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "base/id_list.hpp"
#include "parsers/settings/dialect.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t most_pools = 1024;
// yaml-cpp reads ahead through brackets before its own depth guard applies, at 200 bytes for each.
constexpr std::ptrdiff_t most_brackets = 10'000;
// It also takes a kilobyte for each value.
constexpr std::ptrdiff_t most_separators = 100'000;

Place place_of(const File& file, const YAML::Node& node, std::string_view key) {
    return file.place(node.Mark().line + 1, key);
}

using YamlEntries = std::vector<std::pair<YAML::Node, YAML::Node>>;

// A map, then those that it takes in through `<<`.
std::vector<YAML::Node> with_merged(const File& file, const YAML::Node& map) {
    constexpr std::size_t most_merges = 64;
    std::vector<YAML::Node> maps{map};
    for (std::size_t next = 0; next < maps.size(); ++next) {
        const YAML::Node current = maps[next];
        if (maps.size() > most_merges)
            throw Error(place_of(file, map, "<<"), "more than the limit of 64 merges");
        if (!current.IsMap()) continue;
        for (const auto& entry : current) {
            if (entry.first.Scalar() != "<<") continue;
            if (entry.second.IsSequence()) {
                for (const auto& merged : entry.second) maps.push_back(merged);
            } else {
                maps.push_back(entry.second);
            }
        }
    }
    return maps;
}

// A map's own entries, then those that it takes in and does not set itself.
YamlEntries entries_of(const File& file, const YAML::Node& map) {
    YamlEntries entries;
    std::set<std::string> names;
    for (const auto& current : with_merged(file, map)) {
        if (!current.IsMap()) continue;
        for (const auto& entry : current) {
            if (entry.first.Scalar() == "<<") continue;
            if (names.insert(lower_case(entry.first.Scalar())).second || current.is(map))
                entries.emplace_back(entry.first, entry.second);
        }
    }
    return entries;
}

std::optional<YAML::Node> field(const File& file, const YAML::Node& map, std::string_view key) {
    std::optional<YAML::Node> found;
    for (const auto& [name, value] : entries_of(file, map)) {
        if (lower_case(name.Scalar()) != lower_case(key)) continue;
        if (found) throw Error(place_of(file, name, key), "set twice");
        found.emplace(value);
    }
    return found;
}

bool is_key_of_pool(const YamlEntries::value_type& entry) {
    const std::string key = lower_case(entry.first.Scalar());
    return key == "cpus" || key == "hyperthreadingpolicy";
}

void refuse_unknown_keys(const File& file, const std::string& pool, const YAML::Node& body) {
    for (const auto& entry : entries_of(file, body)) {
        if (is_key_of_pool(entry)) continue;
        const std::string key = entry.first.Scalar();
        const bool is_list_item = key.find_first_not_of("0123456789- ") == std::string::npos;
        throw Error(place_of(file, entry.first, pool), key,
                    is_list_item ? "a comma ends a value between braces; put the list of CPUs in quotes"
                                 : "unknown key; a pool has cpus and hyperThreadingPolicy");
    }
}

CpuPool parse_pool(const File& file, const YAML::Node& key, const YAML::Node& body) {
    CpuPool pool{key.Scalar()};
    if (lower_case(pool.name).starts_with("exclusive")) pool.type = PoolType::exclusive;
    if (lower_case(pool.name).starts_with("shared")) pool.type = PoolType::shared;

    refuse_unknown_keys(file, pool.name, body);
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

struct DocumentStart final : YAML::EventHandler {
    YAML::Mark mark = YAML::Mark::null_mark();

    void OnDocumentStart(const YAML::Mark& start) override { mark = start; }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
    void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
    void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
    void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                         YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                    YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}
};

// At a stray comma, yaml-cpp reads empty documents for ever without moving on.
void refuse_stalled_parser(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    DocumentStart start;
    for (int before = -1; parser.HandleNextDocument(start); before = start.mark.pos) {
        if (start.mark.pos == before) throw YAML::ParserException(start.mark, "a stray comma or sign");
    }
}

YAML::Node load(const File& file) {
    if (std::ranges::count(file.text, '[') + std::ranges::count(file.text, '{') > most_brackets) {
        throw Error(file.place(), "YAML nested too deeply: more than the limit of 10000 brackets");
    }
    const auto is_separator = [](char c) { return c == ',' || c == ':' || c == '-' || c == '?'; };
    if (std::ranges::count_if(file.text, is_separator) > most_separators) {
        throw Error(file.place(), "too large: more than the limit of 100000 commas, colons and dashes");
    }
    // YAML allows a lone CR to end a line, and yaml-cpp does not know it.
    std::string text = plain_typography(file.text);
    if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
    try {
        refuse_stalled_parser(text);
        auto documents = YAML::LoadAll(text);
        std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
        if (documents.size() > 1)
            throw Error(place_of(file, documents[1], ""),
                        "a second document after ---; put all pools in one");
        return documents.empty() ? YAML::Node() : documents.front();
    } catch (const YAML::DeepRecursion& error) {
        throw Error(file.place(),
                    fmt::format("YAML nested deeper than the limit of {} levels", error.depth()));
    } catch (const YAML::Exception& error) {
        throw Error(file.place(error.mark.line + 1), "malformed YAML: " + error.msg);
    }
}

// CPU-Pooler's users deploy their files as the entries of a ConfigMap, one for each kind of node.
File entry_of_config_map(const File& file, const YAML::Node& data, const std::string& wanted) {
    std::vector<std::string> names;
    std::vector<File> chosen;
    for (const auto& [key, value] : entries_of(file, data)) {
        if (lower_case(value.Scalar()).find("pools") == std::string::npos) continue;
        names.push_back(key.Scalar());
        if ((wanted.empty() || wanted == key.Scalar()) && chosen.size() < 2)
            chosen.push_back({file.path + '#' + key.Scalar(), value.Scalar()});
    }
    if (chosen.size() == 1) return chosen.front();
    if (names.empty()) throw Error(file.place(), "the ConfigMap holds no pool file");
    throw Error(file.place(),
                fmt::format("the ConfigMap holds the pool files {}; choose one, as in --pools '{}#{}'",
                            fmt::join(names, ", "), file.path, names.front()));
}

// Other keys may stand beside `pools`, such as `nodeSelector`, or a map that the pools merge in.
void refuse_unindented(const File& file, const YAML::Node& document, const YamlEntries& pools) {
    std::set<int> used;  // An alias has the position of what it stands for.
    for (const auto& pool : pools) {
        for (const auto& map : with_merged(file, pool.second)) used.insert(map.Mark().pos);
    }
    for (const auto& entry : entries_of(file, document)) {
        const std::string key = entry.first.Scalar();
        const Place place = place_of(file, entry.first, key);
        if (is_key_of_pool(entry)) throw Error(place, "stands outside any pool; indent it below its pool");
        if (lower_case(key) == "pools" || used.contains(entry.second.Mark().pos)) continue;
        if (std::ranges::any_of(entries_of(file, entry.second), is_key_of_pool))
            throw Error(place, "a pool outside 'pools'; indent it below that");
    }
}

CpuPools pools_in(const File& file, const YAML::Node& document) {
    const auto map = field(file, document, "pools");
    const YamlEntries entries = map ? entries_of(file, *map) : YamlEntries{};
    if (entries.empty()) throw Error(file.place(), "has no 'pools' with named pools below it");
    if (entries.size() > most_pools) throw Error(file.place(), "more than the limit of 1024 pools");
    refuse_unindented(file, document, entries);
    CpuPools pools{file.path, {}};
    std::size_t listed = 0;
    for (const auto& [key, body] : entries) {
        CpuPool pool = parse_pool(file, key, body);
        const Place place = place_of(file, key, pool.name);
        if (std::ranges::count(pools.pools, pool.name, &CpuPool::name) != 0)
            throw Error(place, "a second pool of this name");
        listed += pool.cpus.size();
        if (listed > CpuSet::max_id + 1)
            throw Error(place, "the pools list more than the limit of 65536 CPUs");
        pools.pools.push_back(std::move(pool));
    }
    return pools;
}

}  // namespace

Threads parse_threads(std::string_view text, const Place& place) {
    return parse_choice<Threads>(
        text, {{"singleThreaded", Threads::single}, {"multiThreaded", Threads::multi}}, place);
}

CpuPools parse_pools(const File& file, const std::string& entry) {
    const YAML::Node document = load(file);
    const auto data = field(file, document, "pools") ? std::nullopt : field(file, document, "data");
    if (!data && !entry.empty())
        throw Error(file.place(), entry, "only a ConfigMap has entries to choose from");
    if (!data) return pools_in(file, document);
    const File inner = entry_of_config_map(file, *data, entry);
    return pools_in(inner, load(inner));
}

CpuPools read_pools_file(const std::string& path) {
    std::error_code absent;
    const auto mark = std::filesystem::exists(path, absent) ? std::string::npos : path.rfind('#');
    return parse_pools(read_named_file(path.substr(0, mark), pools_size_limit),
                       mark == std::string::npos ? "" : path.substr(mark + 1));
}

}  // namespace sliceprobe
