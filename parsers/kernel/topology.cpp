#include "parsers/kernel/topology.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <utility>

#include "base/id_list.hpp"
#include "parsers/kernel/meminfo.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t most_threads = 1024;
constexpr int no_node = -1;

template <class Set>
Set filled_list(const File& file) {
    auto ids = kernel_list<Set>(file);
    if (ids.empty()) throw Error(file.place(), "", "empty where a list is required");
    return ids;
}

std::vector<HugepagePool> read_pools(const FileSource& source, const std::string& folder) {
    constexpr std::string_view prefix = "hugepages-";
    constexpr std::string_view suffix = "kB";
    std::vector<HugepagePool> pools;
    for (const std::string& name : source.list(folder, Entries::folders)) {
        if (!name.starts_with(prefix) || !name.ends_with(suffix)) continue;
        const std::string path = fmt::format("{}/{}", folder, name);
        const auto digits = name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
        const Bytes size = Bytes::from_kib(parse_unsigned(digits, {path}, beyond_any_memory.kib()));
        if (size.count == 0 || digits.starts_with('0')) throw Error({path}, digits, "not a page size");
        const auto count = [&](const char* leaf) {
            return source.require(path + leaf).number(beyond_any_memory.count / size.count);
        };
        HugepagePool& pool =
            pools.emplace_back(HugepagePool{size, count("/nr_hugepages"), count("/free_hugepages")});
        if (const auto file = pool.pages == 0 ? std::nullopt : source.read(path + "/surplus_hugepages"))
            pool.surplus = std::min(pool.pages, file->number());
    }
    std::ranges::sort(pools, {}, &HugepagePool::page_size);
    return pools;
}

// The row has one column for each online node, whatever their ids.
std::vector<unsigned> read_distances(const FileSource& source, const std::string& folder, std::size_t nodes) {
    const auto file = source.read_in(folder, "distance");
    if (!file) return {};
    std::vector<unsigned> row;
    std::string_view rest = file->text;
    for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) {
        row.push_back(static_cast<unsigned>(parse_unsigned(word, file->place(), UINT32_MAX)));
    }
    if (row.size() != nodes) return {};
    return row;
}

NodeSet read_node_ids(const FileSource& source) {
    const std::string folder = "/sys/devices/system/node";
    if (const auto online = source.read(folder + "/online")) return filled_list<NodeSet>(*online);
    NodeSet ids;
    for (const auto& name : source.list(folder, Entries::folders)) {
        if (!name.starts_with("node")) continue;
        ids.insert(static_cast<unsigned>(parse_unsigned(name.substr(4), {folder, 0, name}, NodeSet::max_id)));
    }
    return ids;
}

// The caller takes the pools off `unlisted`, since meminfo shows only those of one page size.
Node node_with_memory(unsigned id, const File& meminfo) {
    const auto sum = [&](std::initializer_list<const char*> keys) {
        Bytes size;
        for (const char* key : keys) size += find_meminfo(meminfo, key).value_or(Bytes{});
        return size;
    };
    Node node{.id = id,
              .memory = require_meminfo(meminfo, "MemTotal"),
              .free = require_meminfo(meminfo, "MemFree"),
              .memory_file = meminfo.path,
              .kernel = sum({"SUnreclaim", "KernelStack"}),
              .page_tables = sum({"PageTables", "SecPageTables"}),
              .anonymous = sum({"AnonPages", "Shmem"})};
    if (const auto inactive = find_meminfo(meminfo, "Inactive")) {
        const Bytes caches = std::max(sum({"KReclaimable"}), sum({"SReclaimable"}));
        node.unlisted = node.memory - node.free - node.kernel - node.page_tables - caches - *inactive -
                        sum({"Active", "Unevictable"});
    }
    return node;
}

// Returns, by CPU, the position of its node.
std::vector<int> read_nodes(const FileSource& source, const File& meminfo, Topology& topology) {
    const NodeSet ids = read_node_ids(source);
    std::vector<int> node_of(topology.online.highest() + 1, ids.empty() ? 0 : no_node);
    if (ids.empty()) {
        topology.nodes.push_back(node_with_memory(0, meminfo));
        topology.nodes.back().pools = read_pools(source, "/sys/kernel/mm/hugepages");
    }
    for (const unsigned id : ids) {
        const auto folder = fmt::format("/sys/devices/system/node/node{}", id);
        for (const unsigned cpu : kernel_list<CpuSet>(source.require(folder + "/cpulist"))) {
            if (cpu < node_of.size() && node_of[cpu] == no_node) {
                node_of[cpu] = static_cast<int>(topology.nodes.size());
            }
        }
        Node node = node_with_memory(id, source.require(folder + "/meminfo"));
        node.pools = read_pools(source, folder + "/hugepages");
        node.distances = read_distances(source, folder, ids.size());
        topology.nodes.push_back(std::move(node));
    }
    for (auto& node : topology.nodes) node.unlisted = node.unlisted - size_of(node.pools);
    return node_of;
}

std::string topology_file(unsigned cpu, std::string_view name) {
    fmt::memory_buffer path;
    fmt::format_to(fmt::appender(path), FMT_COMPILE("/sys/devices/system/cpu/cpu{}/topology/{}"), cpu, name);
    return fmt::to_string(path);
}

File read_siblings(const FileSource& source, unsigned cpu) {
    for (const char* name : {"thread_siblings_list", "core_cpus_list"}) {
        if (auto file = source.read(topology_file(cpu, name))) return std::move(*file);
    }
    throw Changed({topology_file(cpu, "thread_siblings_list")}, "no such file, although the CPU is online");
}

void read_cores(const FileSource& source, const std::vector<int>& node_of, Topology& topology) {
    enum class State : char { offline, unseen, seen };
    std::vector<State> state(node_of.size(), State::offline);
    for (const unsigned cpu : topology.online) state[cpu] = State::unseen;

    for (const unsigned cpu : topology.online) {
        if (state[cpu] == State::seen || node_of[cpu] == no_node) continue;
        const File list = read_siblings(source, cpu);
        auto threads = parse_ids(list.value(), ListStyle::kernel, CpuSet::max_id, list.place());
        if (threads.size() > most_threads)
            throw Error(list.place(), list.value(),
                        fmt::format("above the limit of {} threads", most_threads));
        std::erase_if(threads, [&](unsigned thread) {
            return thread >= state.size() || state[thread] == State::offline || node_of[thread] == no_node;
        });
        for (const unsigned thread : threads) {
            if (std::exchange(state[thread], State::seen) == State::seen) {
                throw Changed(list.place(), list.value(), fmt::format("CPU {} is in another core", thread));
            }
        }
        if (state[cpu] != State::seen) throw Changed(list.place(), list.value(), "lacks the CPU itself");
        const auto id = source.read(topology_file(cpu, "core_id"));
        if (!id) throw Changed({topology_file(cpu, "core_id")}, "no such file, although the CPU is online");
        topology.nodes[node_of[cpu]].cores.push_back(
            {parse_signed(id->value(), id->place()), CpuSet(std::move(threads))});
    }
}

}  // namespace

std::map<Bytes, PagePromises> read_page_promises(const FileSource& source, const Topology& topology) {
    std::map<Bytes, PagePromises> promises;
    for (const auto& node : topology.nodes) {
        for (const auto& pool : node.pools) promises[pool.page_size] = {};
    }
    for (auto& [size, pages] : promises) {
        const auto count = [&, kib = size.kib()](const char* name) {
            const auto file =
                source.read(fmt::format("/sys/kernel/mm/hugepages/hugepages-{}kB/{}_hugepages", kib, name));
            return file ? file->number() : 0;
        };
        const auto allowed = count("nr_overcommit");
        pages = {count("resv"), allowed - std::min(allowed, count("surplus")), allowed != 0};
    }
    return promises;
}

CpuSet read_online_cpus(const FileSource& source) {
    return filled_list<CpuSet>(source.require("/sys/devices/system/cpu/online"));
}

Topology read_topology(const FileSource& source) {
    Topology topology;
    topology.online = read_online_cpus(source);
    const auto present = source.read("/sys/devices/system/cpu/present");
    topology.present = present ? filled_list<CpuSet>(*present) | topology.online : topology.online;
    const File meminfo = source.require("/proc/meminfo");
    topology.memory = require_meminfo(meminfo, "MemTotal");
    read_cores(source, read_nodes(source, meminfo, topology), topology);
    return topology;
}

}  // namespace sliceprobe
