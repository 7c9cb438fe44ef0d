#include "output/formats.hpp"

#include <fmt/format.h>

#include <pugixml.hpp>
#include <sstream>

#include "base/quoting.hpp"

namespace sliceprobe {
namespace {

template <class Value>
void add(pugi::xml_node parent, const char* name, const Value& value) {
    parent.append_child(name).text().set(printable(fmt::to_string(value)).c_str());
}

std::string text_of(const pugi::xml_document& document) {
    std::ostringstream text;
    document.save(text, "  ");
    return text.str();
}

void add_node(pugi::xml_node element, const ReportedNode& node, const CpuSet& pinnable) {
    add(element, "id", node.id);
    add(element, "total_kib", node.total.kib());
    add(element, "free_kib", node.free.kib());
    add(element, "used_kib", node.used().kib());
    add(element, "nodes_by_distance", comma_list(node.by_distance));
    for (const auto& pool : node.pools) {
        const auto child = element.append_child("hugepages");
        add(child, "size_kib", pool.page_size.kib());
        add(child, "pages", pool.pages);
        add(child, "free_pages", pool.free);
    }
    for (const auto& core : node.cores) {
        const auto child = element.append_child("core");
        add(child, "id", core.id);
        add(child, "cpus", core.cpus.ranges());
        add(child, "reserved_cpus", (core.cpus - pinnable).ranges());
    }
}

}  // namespace

std::string as_xml(const Capacity& capacity, std::string_view status) {
    pugi::xml_document document;
    auto root = document.append_child("system");
    add(root, "slice", capacity.slice);
    add(root, "status", status);
    add(root, "total_cpu_percent", capacity.cpu);
    add(root, "total_memory_kib", capacity.memory.kib());
    add(root, "allowed_cpus", capacity.allowed.ranges());
    add(root, "ignored_cpus", capacity.ignored.ranges());
    add(root, "reserved_cpus", capacity.reserved.ranges());
    add(root, "allowed_nodes", capacity.mems.ranges());
    for (const auto& node : capacity.nodes) add_node(root.append_child("node"), node, capacity.pinnable);
    return text_of(document);
}

std::string as_xml(const Usage& usage) {
    pugi::xml_document document;
    const auto root = document.append_child("monitor");
    add(root, "slice", usage.slice);
    add(root, "used_memory_kib", usage.used_memory.kib());
    add(root, "free_memory_kib", usage.free_memory.kib());
    if (usage.cpu) {
        add(root, "used_cpu_percent", usage.cpu->used);
        add(root, "free_cpu_percent", usage.cpu->free);
    }
    return text_of(document);
}

}  // namespace sliceprobe
