#include "output/template.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/quoting.hpp"

namespace sliceprobe {
namespace {

// One quote, "]]>" or trailing backslash makes oned discard the report. Other backslashes are kept,
// since systemd's names have them.
std::string as_value(std::string_view text) {
    std::string value;
    for (const char c : printable(text)) {
        if (c == '"') {
            value += "\\x22";
        } else if (c == '>' && value.ends_with("]]")) {
            value += "\\x3e";
        } else {
            value += c;
        }
    }
    if (value.ends_with('\\')) value += "x5c";
    return value;
}

template <class Value>
void attribute(std::string& text, std::string_view name, const Value& value) {
    text += fmt::format("{} = \"{}\"\n", name, value);
}

std::int64_t signed_kib(Bytes total, Bytes debt) {
    return static_cast<std::int64_t>(total.kib()) - static_cast<std::int64_t>(debt.kib());
}

void host_attributes(std::string& text, const Capacity& capacity, std::string_view status) {
    attribute(text, "TOTALCPU", capacity.cpu);
    attribute(text, "TOTALMEMORY", signed_kib(capacity.memory, capacity.debt));
    attribute(text, "ISOLCPUS", capacity.reserved.commas());
    attribute(text, "CGROUP_SLICE", as_value(capacity.slice));
    attribute(text, "CGROUP_ALLOWED", capacity.allowed.ranges());
    attribute(text, "CGROUP_IGNORED", capacity.ignored.ranges());
    attribute(text, "CGROUP_MEMS", capacity.mems.ranges());
    attribute(text, "CGROUP_STATUS", as_value(status));
}

void cores(std::string& text, const ReportedNode& node, const CpuSet& pinnable) {
    const auto start = fmt::format(R"(CORE = [ NODE_ID = "{}", ID = ")", node.id);
    for (const auto& core : node.cores) {
        text.append(start).append(fmt::format_int(core.id).c_str()).append("\", CPUS = \"");
        for (const unsigned cpu : core.cpus) {
            text.append(fmt::format_int(cpu).c_str()).append(pinnable.contains(cpu) ? "," : ":-2,");
        }
        text.back() = '"';
        text += " ]\n";
    }
}

void hugepages(std::string& text, const ReportedNode& node) {
    for (const auto& pool : node.pools) {
        text += fmt::format("HUGEPAGE = [ NODE_ID = \"{}\", SIZE = \"{}\", PAGES = \"{}\", FREE = \"{}\" ]\n",
                            node.id, pool.page_size.kib(), pool.pages, pool.free);
    }
}

void memory(std::string& text, const ReportedNode& node) {
    text += fmt::format(
        "MEMORY_NODE = [ NODE_ID = \"{}\", TOTAL = \"{}\", FREE = \"{}\", USED = \"{}\", DISTANCE = \"{}\" "
        "]\n",
        node.id, signed_kib(node.total, node.debt), node.free.kib(), node.used().kib(),
        fmt::join(node.by_distance, " "));
}

}  // namespace

std::string as_template(const Capacity& capacity, std::string_view status) {
    std::string text;
    text.reserve(1024 + 64 * (capacity.pinnable.size() + capacity.reserved.size()));
    host_attributes(text, capacity, status);
    for (const auto& node : capacity.nodes) {
        hugepages(text, node);
        cores(text, node, capacity.pinnable);
        memory(text, node);
    }
    return text;
}

std::string room_attributes(const Capacity& capacity) {
    const auto& offer = capacity.offer;
    std::vector<std::string> nodes;
    for (std::size_t i = 0; i < capacity.nodes.size(); ++i) {
        const ReportedNode& node = capacity.nodes[i];
        nodes.push_back(fmt::format("{}:{}", node.id, (offer ? offer->nodes[i].capacity : node.total).kib()));
    }
    std::string text;
    attribute(text, "CGROUP_MEMORY_ROOM", (offer ? offer->host.capacity : capacity.memory).kib());
    attribute(text, "CGROUP_NODE_ROOM", fmt::to_string(fmt::join(nodes, ",")));
    return text;
}

std::string use_attributes(const Facts& facts, const Findings& harm) {
    const auto& fullness = facts.capacity.fullness;
    Bytes held = fullness ? fullness->held : Bytes{};
    for (const auto& vm : facts.host.vms) held += vm.hugepages;
    std::vector<std::string> refusals;
    for (const auto& each : facts.host.hook.record.refusals) {
        if (const auto id = opennebulas_id(each.vm))
            refusals.push_back(
                fmt::format("{} {} {}", *id, each.time.time_since_epoch().count(), each.reason));
    }
    return text_attribute("CGROUP_MEMORY_HELD", fullness ? std::to_string(held.kib()) : "") +
           text_attribute("CGROUP_GUEST_ROOM", fullness ? std::to_string(fullness->for_guests.kib()) : "") +
           text_attribute("CGROUP_VMS", fmt::to_string(fmt::join(ids_of(facts.host.vms), ","))) +
           text_attribute("CGROUP_HOOK", facts.host.hook.word()) +
           text_attribute("CGROUP_REFUSED", fmt::to_string(fmt::join(refusals, "|"))) +
           text_attribute("CGROUP_HARM", any_warning(harm) ? status_of(harm) : "");
}

std::string text_attribute(std::string_view name, std::string_view value) {
    return fmt::format("{} = \"{}\"\n", name, as_value(value));
}

std::string as_template(const Usage& usage) {
    std::string text;
    attribute(text, "USEDMEMORY", usage.used_memory.kib());
    attribute(text, "FREEMEMORY", usage.free_memory.kib());
    if (usage.cpu) {
        attribute(text, "USEDCPU", usage.cpu->used);
        attribute(text, "FREECPU", usage.cpu->free);
    }
    return text;
}

}  // namespace sliceprobe
