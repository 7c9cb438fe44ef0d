#include "output/prometheus.hpp"

#include <fmt/format.h>

#include "base/quoting.hpp"

namespace sliceprobe {
namespace {

/// Gauges that all carry the slice as a label.
class Metrics {
public:
    explicit Metrics(std::string_view slice) {
        for (const char c : printable(slice)) {
            if (c == '\\' || c == '"') slice_ += '\\';
            slice_ += c;
        }
    }

    Metrics& family(std::string_view name, std::string_view help) {
        name_ = name;
        text_ += fmt::format("# HELP sliceprobe_{0} {1}\n# TYPE sliceprobe_{0} gauge\n", name, help);
        return *this;
    }

    template <class Value>
    void sample(const Value& value, std::string_view labels = "") {
        text_ += fmt::format("sliceprobe_{}{{slice=\"{}\"{}}} {}\n", name_, slice_, labels, value);
    }

    template <class Figure>
    void by_node(const Capacity& capacity, Figure figure) {
        for (const auto& node : capacity.nodes) sample(figure(node), fmt::format(",node=\"{}\"", node.id));
    }

    void by_pool(const Capacity& capacity, std::uint64_t HugepagePool::*figure) {
        for (const auto& node : capacity.nodes) {
            for (const auto& pool : node.pools) {
                sample(pool.*figure,
                       fmt::format(R"(,node="{}",size_bytes="{}")", node.id, pool.page_size.count));
            }
        }
    }

    const std::string& text() const { return text_; }

private:
    std::string slice_;
    std::string_view name_;
    std::string text_;
};

double in_cpus(CpuPercent percent) {
    return static_cast<double>(percent) / 100;
}

}  // namespace

std::string as_prometheus(const Capacity& capacity, std::string_view status) {
    using Offer = const ReportedNode&;
    Metrics metrics(capacity.slice);
    metrics.family("ok", "1 when the status is ok, 0 when it is a warning.").sample(status == "ok" ? 1 : 0);
    metrics.family("capacity_cpus", "CPU time that VMs may use, in logical CPUs.")
        .sample(in_cpus(capacity.cpu));
    metrics.family("capacity_memory_bytes", "Memory that VMs may use.").sample(capacity.memory.count);
    metrics.family("allowed_cpus", "Online CPUs in the slice.").sample(capacity.allowed.size());
    metrics.family("ignored_cpus", "Online CPUs outside the slice.").sample(capacity.ignored.size());
    metrics.family("reserved_cpus", "CPUs that VMs may not be pinned to.").sample(capacity.reserved.size());
    metrics.family("node_allowed", "1 for a node whose memory the slice may use.")
        .by_node(capacity, [&](Offer node) { return capacity.mems.contains(node.id) ? 1 : 0; });
    metrics.family("node_pinnable_cpus", "CPUs that VMs may be pinned to.")
        .by_node(capacity, [&](Offer node) {
            std::size_t count = 0;
            for (const auto& core : node.cores) count += (core.cpus & capacity.pinnable).size();
            return count;
        });
    metrics.family("node_memory_bytes", "Memory that pinned VMs may use on a node.")
        .by_node(capacity, [](Offer node) { return node.total.count; });
    metrics.family("node_free_bytes", "The part of a node's memory that is free.")
        .by_node(capacity, [](Offer node) { return node.free.count; });
    metrics.family("node_used_bytes", "The part of a node's memory that is not free.")
        .by_node(capacity, [](Offer node) { return node.used().count; });
    metrics.family("node_hugepages", "Hugepages that VMs may use.").by_pool(capacity, &HugepagePool::pages);
    metrics.family("node_free_hugepages", "Free ones among them.").by_pool(capacity, &HugepagePool::free);
    return metrics.text();
}

std::string as_prometheus(const Usage& usage) {
    Metrics metrics(usage.slice);
    metrics.family("used_memory_bytes", "The slice's charge less its inactive file cache.")
        .sample(usage.used_memory.count);
    metrics.family("free_memory_bytes", "The rest of the memory capacity.").sample(usage.free_memory.count);
    if (usage.cpu) {
        metrics.family("used_cpus", "CPU time in use, in logical CPUs.").sample(in_cpus(usage.cpu->used));
        metrics.family("free_cpus", "The rest of the CPU capacity.").sample(in_cpus(usage.cpu->free));
    }
    return metrics.text();
}

}  // namespace sliceprobe
