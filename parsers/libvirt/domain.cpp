#include "parsers/libvirt/domain.hpp"

#include <fmt/format.h>

#include "parsers/libvirt/guest_memory.hpp"
#include "parsers/libvirt/xml_values.hpp"

namespace sliceprobe {
namespace {

void refuse_long_lists(pugi::xml_node root, const File& file) {
    for (const char* path :
         {"cputune", "vcpus", "devices", "numatune", "cpu/numa", "memoryBacking/hugepages"}) {
        const auto children = root.first_element_by_path(path).children();
        const std::string_view name = path;
        const std::ptrdiff_t most = name == "cputune" || name == "vcpus" || name == "devices" ? 8192 : 256;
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

std::vector<std::string> pci_devices_of(pugi::xml_node root) {
    std::vector<std::string> addresses;
    for (const auto device : root.child("devices").children()) {
        const auto type = attribute_of(device, "type");
        const auto address = device.child("source").child("address");
        if ((type != "pci" && type != "hostdev" && type != "nvme") || address.empty()) continue;
        const auto part = [&](const char* name) { return address.attribute(name).as_uint(); };
        addresses.push_back(fmt::format("{:04x}:{:02x}:{:02x}.{:x}", part("domain"), part("bus"),
                                        part("slot"), part("function")));
    }
    return addresses;
}

}  // namespace

Domain parse_domain(File file) {
    pugi::xml_document document;
    const auto root = load_xml(document, file, {"domain", "virsh dumpxml"});
    refuse_long_lists(root, file);
    const auto vcpu = root.child("vcpu");
    DeclaredMemory declared = parse_guest_memory(root, file);
    // Windows clears all its memory before its balloon starts. Hyper-V's enlightenments are the sign of it.
    const bool clears_all = !root.child("features").child("hyperv").empty() && declared.balloon;
    const Bytes with_balloon = size_of(resident_parts(declared));
    if (clears_all) declared.balloon.reset();
    Domain domain{.name = std::string(text_at(root, "name")),
                  .partition = partition_of(root, file),
                  .memory = resident_parts(declared),
                  .vcpus = vcpu.attribute("current").as_uint(vcpu.text().as_uint(1)),
                  .pins_memory = pins_memory(root),
                  .pci_devices = pci_devices_of(root)};
    domain.takes_all_at_start = takes_all_at_start(root) || size_of(domain.memory) > with_balloon;
    std::size_t pinned = 0;
    // libvirt applies the pin of a vCPU only once that is plugged in.
    std::map<unsigned, bool> listed;
    for (const auto each : root.child("vcpus").children("vcpu"))
        listed[each.attribute("id").as_uint()] = attribute_of(each, "enabled") == "yes";
    const auto is_plugged = [&](unsigned id) {
        return id >= vcpu.text().as_uint(1) || (listed.empty() ? id < domain.vcpus : listed[id]);
    };
    for (const auto pin : root.child("cputune").children()) {
        const bool of_a_vcpu = std::string_view(pin.name()) == "vcpupin";
        if (of_a_vcpu && !is_plugged(pin.attribute("vcpu").as_uint())) continue;
        add_list(domain.cpu_lists, domain_list<CpuSet>(pin, "cpuset", file));
        pinned += of_a_vcpu ? 1 : 0;
    }
    if (pinned < domain.vcpus) add_list(domain.cpu_lists, domain_list<CpuSet>(vcpu, "cpuset", file));
    for (const auto binding : root.child("numatune").children())
        add_list(domain.node_lists, domain_list<NodeSet>(binding, "nodeset", file));
    return domain;
}

}  // namespace sliceprobe
