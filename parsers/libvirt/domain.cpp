#include "parsers/libvirt/domain.hpp"

#include "base/id_list.hpp"
#include "parsers/xml.hpp"

namespace sliceprobe {
namespace {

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

// libvirt's lists can take an id out again: 0-3,^2.
template <class Set>
Set domain_list(pugi::xml_node element, const char* attribute, const File& file) {
    std::vector<bool> members;
    const Place place = file.place(0, attribute);
    const auto items = typed_words(element.attribute(attribute).value());
    if (items.size() > Set::max_id) throw Error(place, "more items than there can be ids");
    for (const std::string& item : items) {
        const bool excludes = item.starts_with('^');
        std::string_view last = std::string_view(item).substr(excludes ? 1 : 0);
        const auto from = parse_unsigned(take_until(last, '-'), place, Set::max_id);
        const auto to = item.find('-') == std::string::npos ? from : parse_unsigned(last, place, Set::max_id);
        if (to < from) throw Error(place, item, "the range is reversed");
        members.resize(std::max<std::size_t>(members.size(), to + 1));
        std::fill(members.begin() + from, members.begin() + to + 1, !excludes);
    }
    Set ids;
    for (unsigned id = 0; id < members.size(); ++id) {
        if (members[id]) ids.insert(id);
    }
    return ids;
}

// Each of the guest's cells has its own page size and its own nodes. A guest without cells is cell 0.
std::vector<PageNeed> page_needs(pugi::xml_node root, const File& file) {
    const auto backing = root.child("memoryBacking").child("hugepages");
    if (backing.empty()) return {};
    std::map<unsigned, Bytes> cells;
    for (const auto cell : root.child("cpu").child("numa").children("cell")) {
        cells[cell.attribute("id").as_uint(static_cast<unsigned>(cells.size()))] = domain_size(
            cell.attribute("memory").value(), cell.attribute("unit").value(), file.place(0, "cell"));
    }
    if (cells.empty()) cells[0] = size_in(root.child("memory"), file);
    std::vector<PageNeed> needs;
    for (const auto& [id, size] : cells) {
        std::optional<Bytes> page_size =
            backing.child("page").empty() ? std::optional(Bytes{}) : std::nullopt;
        for (const auto page : backing.children("page")) {
            const auto guest_cells = domain_list<NodeSet>(page, "nodeset", file);
            if (guest_cells.contains(id) || (guest_cells.empty() && !page_size)) {
                page_size = domain_size(page.attribute("size").value(), page.attribute("unit").value(),
                                        file.place(0, "page"));
            }
        }
        if (!page_size || *page_size == Bytes{4096}) continue;
        auto binding =
            root.child("numatune").find_child_by_attribute("memnode", "cellid", std::to_string(id).c_str());
        if (binding.empty()) binding = root.child("numatune").child("memory");
        const bool strict = std::string_view(binding.attribute("mode").value()) != "preferred";
        needs.push_back(
            {*page_size, size, strict ? domain_list<NodeSet>(binding, "nodeset", file) : NodeSet{}});
    }
    return needs;
}

Bytes present_size(pugi::xml_node domain, const File& file) {
    if (domain.child("memory").empty()) throw Error(file.place(), "the domain has no <memory>");
    return size_in(domain.child(domain.child("currentMemory").empty() ? "memory" : "currentMemory"), file);
}

void refuse_long_lists(pugi::xml_node root, const File& file) {
    for (const char* path : {"cputune", "numatune", "cpu/numa", "memoryBacking/hugepages"}) {
        const auto children = root.first_element_by_path(path).children();
        const std::ptrdiff_t most = std::string_view(path) == "cputune" ? 8192 : 256;
        if (std::distance(children.begin(), children.end()) > most)
            throw Error(file.place(0, path), "more than the limit of " + std::to_string(most) + " entries");
    }
}

}  // namespace

Domain parse_domain(File file) {
    pugi::xml_document document;
    const auto root = load_xml(document, file, {"domain", "virsh dumpxml"});
    refuse_long_lists(root, file);
    Domain domain{.name = std::string(text_at(root, "name")),
                  .memory = present_size(root, file),
                  .hugepages = page_needs(root, file)};
    const auto vcpu = root.child("vcpu");
    domain.vcpus = vcpu.attribute("current").as_uint(vcpu.text().as_uint(1));
    std::size_t pinned = 0;
    for (const auto pin : root.child("cputune").children()) {
        domain.cpus = domain.cpus | domain_list<CpuSet>(pin, "cpuset", file);
        pinned += std::string_view(pin.name()) == "vcpupin" ? 1 : 0;
    }
    if (pinned < domain.vcpus) domain.cpus = domain.cpus | domain_list<CpuSet>(vcpu, "cpuset", file);
    for (const auto binding : root.child("numatune").children())
        domain.nodes = domain.nodes | domain_list<NodeSet>(binding, "nodeset", file);

    // The partition /a/b is the slice a-b.slice. Every domain is in /machine unless it says otherwise.
    std::string partition(text_at(root, "resource/partition"));
    if (partition.size() > 1 && partition != "/machine" &&
        partition.find_first_of("-.") == std::string::npos) {
        std::ranges::replace(partition, '/', '-');
        domain.partition = CgroupPath::from_name(partition.substr(1) + ".slice", file.place(0, "partition"));
    }
    return domain;
}

std::optional<Bytes> read_present_size(const FileSource& source, const std::string& name) {
    try {
        auto file = name.find('/') == std::string::npos
                        ? source.read_up_to("/run/libvirt/qemu/" + name + ".xml", domain_xml_limit)
                        : std::nullopt;
        if (!file) return std::nullopt;
        pugi::xml_document document;
        return present_size(load_xml(document, *file, {"domstatus", "libvirt"}).child("domain"), *file);
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace sliceprobe
