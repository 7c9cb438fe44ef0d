#include <fmt/format.h>

#include "parsers/cgroup/values.hpp"
#include "parsers/kernel/meminfo.hpp"

namespace sliceprobe {
namespace {

/// What `/proc/zoneinfo` shows of each node.
struct Zones {
    NodeBytes movable;
    NodeBytes free_on_cpus;  ///< Free pages on the CPUs' own lists, which `MemFree` leaves out.
};

Zones read_zones(const FileSource& source, const Topology& topology) {
    const auto keep = [](std::string_view line) {
        auto rest = line;
        const auto key = take_word(rest);
        return key == "Node" || key == "managed" || key == "count:" ? std::string(line) + '\n' : "";
    };
    const File file = source.read_condensed("/proc/zoneinfo", 256 * mebibyte, keep).value_or(File{});
    Zones zones;  // In pages, until their size is known.
    std::uint64_t all = 0;
    unsigned node = 0;
    bool is_movable = false;
    for (std::string_view rest = file.text; !rest.empty();) {
        auto line = take_until(rest, '\n');
        const auto key = take_word(line);
        const auto number = parse_unsigned(trim(take_until(line, ',')), file.place(0, key),
                                           key == "Node" ? NodeSet::max_id : UINT64_MAX >> 24);
        if (key == "Node") {
            node = static_cast<unsigned>(number);
            is_movable = trim(line).ends_with("Movable");
        }
        if (key == "managed") all += number;
        if (key == "managed" && is_movable) zones.movable[node] += Bytes{number};
        if (key == "count:") zones.free_on_cpus[node] += Bytes{number};
    }
    for (NodeBytes* sizes : {&zones.movable, &zones.free_on_cpus}) {
        for (auto& [id, size] : *sizes) size = page_size_given(topology.memory, all) * size.count;
    }
    return zones;
}

// A line is "NAME TYPE VALUE".
Bytes zfs_figure(const File& stats, std::string_view name) {
    auto line = line_after(stats.text, name).value_or("");
    return {take_word(line).empty() ? 0 : parse_unsigned(trim(line), stats.place(0, name))};
}

// Memory that is swapped out to zram already counts for its guest or its slice. A zram disk counts for the
// kernel.
NodeBytes read_compressed_swap(const FileSource& source, const Topology& topology, const File& meminfo) {
    const Bytes swapped = find_meminfo(meminfo, "SwapTotal").value_or(Bytes{}) -
                          find_meminfo(meminfo, "SwapFree").value_or(Bytes{});
    NodeBytes sizes;
    if (swapped == Bytes{}) return sizes;
    for (const auto& node : topology.nodes) {
        const File stat =
            source.read(fmt::format("/sys/devices/system/node/node{}/vmstat", node.id)).value_or(File{});
        sizes[node.id] = page_size_given(node.free, find_counter(stat, "nr_free_pages").value_or(0)) *
                         find_counter(stat, "nr_zspages").value_or(0);
    }
    return spread(std::min(swapped, size_of(sizes)), sizes);
}

// KVM's reverse maps are on no line of meminfo, so they look like a driver's memory. QEMU's share covers
// them.
NodeBytes kernel_memory_of_vms(const Host& host) {
    NodeBytes tables;
    for (const auto& node : host.topology.nodes) tables[node.id] = node.page_tables;
    Bytes charged;
    for (const auto& vm : host.vms) charged += vm.kernel_memory;
    return spread(charged - size_of(tables), tables);
}

void take_off(NodeBytes& sizes, const NodeBytes& parts) {
    for (const auto& [node, part] : parts) sizes[node] = sizes[node] - part;
}

}  // namespace

void read_kernel_memory(const FileSource& source, const Host& host, Neighbourhood& found) {
    const Topology& topology = host.topology;
    const File meminfo = source.require("/proc/meminfo");
    const NodeBytes homes = memory_beside_cpus(topology);
    NodeBytes per_cpu = spread(find_meminfo(meminfo, "Percpu").value_or(Bytes{}), homes);
    NodeBytes& held = found.kernel;
    for (const auto& node : topology.nodes)
        held[node.id] = node.kernel + std::max(node.unlisted, per_cpu[node.id]);

    take_off(held, kernel_memory_of_vms(host));
    take_off(held, read_compressed_swap(source, topology, meminfo));
    if (const auto stats = source.read("/proc/spl/kstat/zfs/arcstats")) {
        take_off(held, spread(zfs_figure(*stats, "size"), held));
        found.zfs_floor = zfs_figure(*stats, "c_min");
    }
    // /proc/zoneinfo is long, so it is read only where it can matter.
    if (size_of(held) > usual_kernel_memory(topology, size_of(homes)) / 2)
        take_off(held, read_zones(source, topology).free_on_cpus);

    // The kernel kills a bound process when its node falls to the lowest watermark. That is doubled here,
    // since some free pages are too scattered to use.
    if (const auto file = source.read("/proc/sys/vm/min_free_kbytes")) {
        for (const auto& [node, size] : spread(Bytes::from_kib(file->number()) * 2, homes))
            held[node] += size;
    }
}

NodeBytes read_movable_memory(const FileSource& source, const Topology& topology) {
    NodeBytes movable = read_zones(source, topology).movable;
    const Bytes contiguous = find_meminfo(source.require("/proc/meminfo"), "CmaTotal").value_or(Bytes{});
    for (const auto& [node, size] : spread(contiguous, memory_beside_cpus(topology))) movable[node] += size;
    return movable;
}

}  // namespace sliceprobe
