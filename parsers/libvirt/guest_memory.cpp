#include "parsers/libvirt/domain.hpp"

namespace sliceprobe {
namespace {

using Region = DeclaredMemory::Region;
using RegionKind = DeclaredMemory::Kind;

// A number with one of libvirt's units, which is KiB where there is none.
Bytes domain_size(std::string_view number, std::string_view unit, const Place& place) {
    const std::string name = lower_case(unit.empty() ? "KiB" : unit);
    const auto power = std::string_view("bkmgtpe").find(name.front());
    const auto rest = std::string_view(name).substr(1);
    if (power == std::string_view::npos || (power == 0 ? !std::string_view("ytes").starts_with(rest)
                                                       : !rest.empty() && rest != "b" && rest != "ib")) {
        throw Error(place, unit, "not a unit of libvirt's");
    }
    Bytes size{parse_unsigned(trim(number), place)};
    for (std::size_t i = 0; i < power; ++i) size = size * (rest == "b" ? 1000 : 1024);
    if (size >= beyond_any_memory) throw Error(place, number, "more memory than any machine has");
    return size;
}

Bytes size_in(pugi::xml_node element, const File& file) {
    return domain_size(element.text().get(), element.attribute("unit").value(),
                       file.place(0, element.name()));
}

std::optional<Bytes> if_huge(Bytes page_size) {
    return page_size == Bytes{4096} ? std::nullopt : std::optional(page_size);
}

/// Each of the guest's cells has its own page size and its own nodes. A guest without cells is cell 0.
class CellBacking {
public:
    CellBacking(pugi::xml_node domain, const File& file) : tuning_(domain.child("numatune")), file_(file) {
        const auto hugepages = domain.child("memoryBacking").child("hugepages");
        if (!hugepages.empty() && hugepages.child("page").empty()) usual_page_ = Bytes{};
        for (const auto page : hugepages.children("page")) {
            const Bytes size =
                domain_size(attribute_of(page, "size"), attribute_of(page, "unit"), file.place(0, "page"));
            auto cells = domain_list<NodeSet>(page, "nodeset", file);
            if (cells.empty() && !usual_page_) usual_page_ = size;
            pages_.emplace_back(std::move(cells), size);
        }
    }

    MemoryPart part(unsigned cell, Bytes size) const {
        const auto own =
            std::ranges::find_if(pages_, [&](const auto& page) { return page.first.contains(cell); });
        const auto page_size = own == pages_.end() ? usual_page_ : own->second;
        return {size, page_size ? if_huge(*page_size) : std::nullopt, nodes_of_cell(cell)};
    }

private:
    // Under the other modes the kernel falls back to any node, within what binds the whole process.
    NodeSet bound_by(pugi::xml_node binding) const {
        const auto mode = attribute_of(binding, "mode");
        return mode == "preferred" || mode == "interleave" ? NodeSet{}
                                                           : domain_list<NodeSet>(binding, "nodeset", file_);
    }

    NodeSet nodes_of_cell(unsigned cell) const {
        NodeSet own =
            bound_by(tuning_.find_child_by_attribute("memnode", "cellid", std::to_string(cell).c_str()));
        return own.empty() ? bound_by(tuning_.child("memory")) : own;
    }

    pugi::xml_node tuning_;
    const File& file_;
    std::optional<Bytes> usual_page_;
    std::vector<std::pair<NodeSet, Bytes>> pages_;
};

Region memory_device(pugi::xml_node device, const CellBacking& backing, pugi::xml_node domain,
                     const File& file) {
    const auto model = attribute_of(device, "model");
    const auto target = device.child("target");
    const auto source = device.child("source");
    Region region{backing.part(target.child("node").text().as_uint(), size_in(target.child("size"), file))};
    if (const auto size = source.child("pagesize"); !size.empty())
        region.part.page_size = if_huge(size_in(size, file));
    if (const auto mask = text_at(source, "nodemask"); !mask.empty())
        region.part.nodes = NodeSet(domain_ids(mask, NodeSet::max_id, file.place(0, "nodemask")));

    if (model == "virtio-mem") {
        region.kind = RegionKind::virtio_mem;
        // A guest keeps what it has until it agrees to give it up.
        for (const char* name : {"requested", "current"}) {
            if (!target.child(name).empty())
                region.plugged = std::max(region.plugged, size_in(target.child(name), file));
        }
    } else if (model == "nvdimm") {
        const auto own = attribute_of(device, "access");
        const auto access =
            own.empty() ? attribute_of(domain.child("memoryBacking").child("access"), "mode") : own;
        region.kind = access == "shared" ? RegionKind::not_ram : RegionKind::private_file;
        region.part.page_size.reset();
    } else if (model == "virtio-pmem" || model == "sgx-epc") {
        region.kind = RegionKind::not_ram;
    }
    return region;
}

// libvirt adds a balloon to a domain that names none. With `autodeflate`, a guest takes its memory back.
bool has_working_balloon(pugi::xml_node domain) {
    const auto balloon = domain.child("devices").child("memballoon");
    return attribute_of(balloon, "model") != "none" && attribute_of(balloon, "autodeflate") != "on" &&
           !takes_all_at_start(domain);
}

}  // namespace

// The device may write anywhere in the guest.
bool pins_memory(pugi::xml_node domain) {
    return std::ranges::any_of(domain.child("devices").children(), [](pugi::xml_node device) {
        const std::string_view name = device.name();
        const auto type = attribute_of(device, "type");
        if (name == "hostdev") return type == "pci" || type == "mdev";
        if (name == "disk") return type == "nvme" || type == "vhostvdpa";
        return name == "interface" && (type == "hostdev" || type == "vdpa" ||
                                       attribute_of(device.child("actual"), "type") == "hostdev");
    });
}

bool takes_all_at_start(pugi::xml_node domain) {
    const auto backing = domain.child("memoryBacking");
    const auto security = attribute_of(domain.child("launchSecurity"), "type");
    return !backing.child("locked").empty() ||
           attribute_of(backing.child("allocation"), "mode") == "immediate" || security.starts_with("sev") ||
           security == "tdx" || pins_memory(domain);
}

DeclaredMemory parse_guest_memory(pugi::xml_node domain, const File& file) {
    const CellBacking backing(domain, file);
    DeclaredMemory declared;
    unsigned position = 0;
    for (const auto cell : domain.child("cpu").child("numa").children("cell")) {
        const Bytes size =
            domain_size(attribute_of(cell, "memory"), attribute_of(cell, "unit"), file.place(0, "cell"));
        declared.regions.push_back({backing.part(cell.attribute("id").as_uint(position++), size)});
    }
    Bytes in_devices;
    for (const auto device : domain.child("devices").children("memory")) {
        declared.regions.push_back(memory_device(device, backing, domain, file));
        in_devices += declared.regions.back().part.size;
    }
    // `<memory>` includes the devices, and libvirt works it out anew where there are cells.
    const auto current = domain.child("currentMemory");
    if (position == 0) {
        if (domain.child("memory").empty()) throw Error(file.place(), "the domain has no <memory>");
        declared.regions.push_back({backing.part(0, size_in(domain.child("memory"), file) - in_devices)});
    }
    if (const Bytes size = current.empty() ? Bytes{} : size_in(current, file);
        size > Bytes{} && has_working_balloon(domain))
        declared.balloon = size;
    return declared;
}

}  // namespace sliceprobe
