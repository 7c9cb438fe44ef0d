#include "output/formats.hpp"

#include <set>
#include "output/metrics.hpp"

namespace sliceprobe {
namespace {

template <class Figure>
void by_node(Metrics& metrics, const Capacity& capacity, Figure figure) {
    for (const auto& node : capacity.nodes) metrics.sample(figure(node), {{"node", std::to_string(node.id)}});
}

void by_pool(Metrics& metrics, const Capacity& capacity, std::uint64_t HugepagePool::*figure) {
    for (const auto& node : capacity.nodes) {
        for (const auto& pool : node.pools) {
            metrics.sample(pool.*figure, {{"node", std::to_string(node.id)},
                                          {"size_bytes", std::to_string(pool.page_size.count)}});
        }
    }
}

void add_slices(Metrics& metrics, const Facts& facts) {
    const auto each = [&](auto figure) {
        for (const Group* group : facts.slices()) {
            if (const std::optional<std::uint64_t> value = figure(*group))
                metrics.sample(*value, {{"slice", group->path.name()}});
        }
    };
    const auto count_of = [](std::optional<Bytes> size) {
        return size ? std::optional(size->count) : std::nullopt;
    };
    metrics.family("slice_held_bytes", "What a slice holds that the kernel cannot reclaim.");
    each([&](const Group& group) { return count_of(group.unreclaimable); });
    metrics.family("slice_limit_bytes", "A slice's own memory limit.");
    each([&](const Group& group) { return count_of(group.own_memory_limit); });
    metrics.family("slice_oom_kills_total", "Processes of another slice that were killed for lack of memory.",
                   MetricType::counter);
    each([&](const Group& group) {
        return group.oom && &group != facts.own_group() ? std::optional(group.oom->kills.value)
                                                        : std::nullopt;
    });
}

double in_cpus(CpuPercent percent) {
    return static_cast<double>(percent) / 100;
}

}  // namespace

std::string as_prometheus(const Capacity& capacity, std::string_view status) {
    using Reported = const ReportedNode&;
    Metrics metrics(Labels{{"slice", capacity.slice}});
    metrics.family("ok", "1 when the status is ok, 0 when it is a warning.").sample(status == "ok" ? 1 : 0);
    metrics.family("capacity_cpus", "CPU time that VMs may use, in logical CPUs.")
        .sample(in_cpus(capacity.cpu));
    metrics.family("capacity_memory_bytes", "Memory that VMs may use.").sample(capacity.memory.count);
    metrics.family("allowed_cpus", "Online CPUs in the slice.").sample(capacity.allowed.size());
    metrics.family("ignored_cpus", "Online CPUs outside the slice.").sample(capacity.ignored.size());
    metrics.family("reserved_cpus", "CPUs that VMs may not be pinned to.").sample(capacity.reserved.size());
    by_node(metrics.family("node_allowed", "1 for a node whose memory the slice may use."), capacity,
            [&](Reported node) { return capacity.mems.contains(node.id) ? 1 : 0; });
    by_node(metrics.family("node_pinnable_cpus", "CPUs that VMs may be pinned to."), capacity,
            [&](Reported node) {
                std::size_t count = 0;
                for (const auto& core : node.cores) count += (core.cpus & capacity.pinnable).size();
                return count;
            });
    by_node(metrics.family("node_memory_bytes", "Memory that pinned VMs may use on a node."), capacity,
            [](Reported node) { return node.total.count; });
    by_node(metrics.family("node_free_bytes", "The part of a node's memory that is free."), capacity,
            [](Reported node) { return node.free.count; });
    by_node(metrics.family("node_used_bytes", "The part of a node's memory that is not free."), capacity,
            [](Reported node) { return node.used().count; });
    by_pool(metrics.family("node_hugepages", "Hugepages that VMs may use."), capacity, &HugepagePool::pages);
    by_pool(metrics.family("node_free_hugepages", "Free ones among them."), capacity, &HugepagePool::free);
    return metrics.text();
}

std::string as_prometheus(const Usage& usage) {
    Metrics metrics(Labels{{"slice", usage.slice}});
    metrics.family("used_memory_bytes", "The slice's charge less its caches.")
        .sample(usage.used_memory.count);
    metrics.family("free_memory_bytes", "The rest of the memory capacity.").sample(usage.free_memory.count);
    if (usage.cpu) {
        metrics.family("used_cpus", "CPU time in use, in logical CPUs.").sample(in_cpus(usage.cpu->used));
        metrics.family("free_cpus", "The rest of the CPU capacity.").sample(in_cpus(usage.cpu->free));
    }
    return metrics.text();
}

std::string as_prometheus(const std::string& slice, const Findings& findings, const Facts& facts,
                          std::chrono::sys_seconds now) {
    std::set<std::pair<std::string_view, std::string_view>> series;
    for (const auto& finding : findings) {
        if (!finding.ignored) series.emplace(finding.name, name_of(finding.severity));
    }
    Metrics metrics;
    metrics.family("finding", "1 for each finding that is not ignored.");
    for (const auto& [name, severity] : series)
        metrics.sample(1,
                       {{"name", std::string(name)}, {"severity", std::string(severity)}, {"slice", slice}});
    metrics
        .family("oom_kills_total", "Processes of the slice that were killed for lack of memory.",
                MetricType::counter)
        .sample(facts.host.oom ? facts.host.oom->kills.value : 0, {{"slice", slice}});
    const HookRecord& hook = facts.host.hook.record;
    metrics.family("hook_refusals_total", "Starts that the hook has refused.", MetricType::counter)
        .sample(hook.refused, {{"slice", slice}});
    metrics
        .family("hook_overbookings_total",
                "Starts that it has let through although the guests exceed the room.", MetricType::counter)
        .sample(hook.overbooked, {{"slice", slice}});
    add_slices(metrics, facts);
    metrics.family("check_timestamp_seconds", "When this was made.")
        .sample(now.time_since_epoch().count(), {{"slice", slice}});
    return metrics.text();
}

}  // namespace sliceprobe
