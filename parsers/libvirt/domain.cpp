#include "parsers/libvirt/domain.hpp"

#include <fmt/format.h>

#include "parsers/libvirt/guest_memory.hpp"
#include "parsers/libvirt/xml_values.hpp"

namespace sliceprobe {
namespace {

void refuse_long_lists(pugi::xml_node root, const File& file) {
    for (const char* path : {"cputune", "devices", "numatune", "cpu/numa", "memoryBacking/hugepages"}) {
        const auto children = root.first_element_by_path(path).children();
        const std::string_view name = path;
        const std::ptrdiff_t most = name == "cputune" || name == "devices" ? 8192 : 256;
        if (std::distance(children.begin(), children.end()) > most)
            throw Error(file.place(0, path), "more than the limit of " + std::to_string(most) + " entries");
    }
}

// The vCPUs of a large guest mostly have one list between them.
template <class Set>
void add_list(std::vector<Set>& lists, Set list) {
    if (!list.empty() && (lists.empty() || lists.back() != list)) lists.push_back(std::move(list));
}

// The partition /a/b-c is the slice a-b\x2dc.slice. Every domain is in /machine unless it says otherwise.
std::optional<CgroupPath> partition_of(pugi::xml_node root, const File& file) {
    const auto partition = text_at(root, "resource/partition");
    if (partition.size() < 2 || partition == "/machine") return std::nullopt;
    std::string unit;
    for (const char c : partition.substr(1)) {
        const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == ':' ||
                           (c == '.' && !unit.empty());
        if (c == '/') {
            unit += '-';
        } else {
            unit += plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
        }
    }
    return CgroupPath::from_name(unit + ".slice", file.place(0, "partition"));
}

}  // namespace

Domain parse_domain(File file) {
    pugi::xml_document document;
    const auto root = load_xml(document, file, {"domain", "virsh dumpxml"});
    refuse_long_lists(root, file);
    const auto vcpu = root.child("vcpu");
    Domain domain{.name = std::string(text_at(root, "name")),
                  .partition = partition_of(root, file),
                  .memory = resident_parts(parse_guest_memory(root, file)),
                  .vcpus = vcpu.attribute("current").as_uint(vcpu.text().as_uint(1)),
                  .takes_all_at_start = takes_all_at_start(root)};
    std::size_t pinned = 0;
    for (const auto pin : root.child("cputune").children()) {
        add_list(domain.cpu_lists, domain_list<CpuSet>(pin, "cpuset", file));
        pinned += std::string_view(pin.name()) == "vcpupin" ? 1 : 0;
    }
    if (pinned < domain.vcpus) add_list(domain.cpu_lists, domain_list<CpuSet>(vcpu, "cpuset", file));
    for (const auto binding : root.child("numatune").children())
        add_list(domain.node_lists, domain_list<NodeSet>(binding, "nodeset", file));
    return domain;
}

}  // namespace sliceprobe
