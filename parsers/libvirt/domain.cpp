#include "parsers/libvirt/domain.hpp"

#include <fmt/format.h>

namespace sliceprobe {
namespace {

constexpr unsigned most_vcpus_or_devices = 8192;
constexpr unsigned most_cells = 256;

void refuse_long_lists(pugi::xml_node root, const File& file) {
    const auto refuse_beyond = [&](unsigned most, const char* path) {
        const auto children = root.first_element_by_path(path).children();
        if (std::distance(children.begin(), children.end()) > most)
            throw Error(file.place(0, path), fmt::format("more than the limit of {} entries", most));
    };
    for (const char* path : {"cputune", "vcpus", "devices"}) refuse_beyond(most_vcpus_or_devices, path);
    for (const char* path : {"numatune", "cpu/numa", "memoryBacking/hugepages"})
        refuse_beyond(most_cells, path);
}

// The vCPUs of a large guest mostly share one list, which is kept once.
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

std::vector<unsigned> domain_ids(std::string_view text, unsigned max_id, const Place& place) {
    std::vector<bool> members;
    const auto items = typed_words(text);
    if (items.size() > max_id) throw Error(place, "more items than there can be ids");
    for (const std::string& item : items) {
        const bool excludes = item.starts_with('^');
        std::string_view last = std::string_view(item).substr(excludes ? 1 : 0);
        const auto from = parse_unsigned(take_until(last, '-'), place, max_id);
        const auto to = item.find('-') == std::string::npos ? from : parse_unsigned(last, place, max_id);
        if (to < from) throw Error(place, item, "the range is reversed");
        members.resize(std::max<std::size_t>(members.size(), to + 1));
        std::fill(members.begin() + from, members.begin() + to + 1, !excludes);
    }
    std::vector<unsigned> ids;
    for (unsigned id = 0; id < members.size(); ++id) {
        if (members[id]) ids.push_back(id);
    }
    return ids;
}

std::vector<bool> plugged_vcpus(pugi::xml_node root) {
    const auto vcpu = root.child("vcpu");
    const auto listed = root.child("vcpus").children("vcpu");
    std::vector<bool> plugged(std::min(vcpu.text().as_uint(1), most_vcpus_or_devices));
    for (unsigned id = 0; id < plugged.size() && listed.empty(); ++id)
        plugged[id] = id < vcpu.attribute("current").as_uint(most_vcpus_or_devices);
    for (const auto each : listed) {
        if (const unsigned id = each.attribute("id").as_uint(); id < plugged.size())
            plugged[id] = attribute_of(each, "enabled") == "yes";
    }
    return plugged;
}

Domain parse_domain(File file) {
    pugi::xml_document document;
    return parse_domain(load_xml(document, file, {"domain", "virsh dumpxml"}), file);
}

Domain parse_domain(pugi::xml_node root, const File& file) {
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
    const auto plugged = plugged_vcpus(root);
    for (const auto pin : root.child("cputune").children()) {
        const bool of_a_vcpu = std::string_view(pin.name()) == "vcpupin";
        if (const unsigned id = pin.attribute("vcpu").as_uint();
            of_a_vcpu && id < plugged.size() && !plugged[id])
            continue;
        add_list(domain.cpu_lists, domain_list<CpuSet>(pin, "cpuset", file));
        pinned += of_a_vcpu ? 1 : 0;
    }
    if (pinned < domain.vcpus) add_list(domain.cpu_lists, domain_list<CpuSet>(vcpu, "cpuset", file));
    for (const auto binding : root.child("numatune").children())
        add_list(domain.node_lists, domain_list<NodeSet>(binding, "nodeset", file));
    return domain;
}

}  // namespace sliceprobe
