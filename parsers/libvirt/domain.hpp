#pragma once

#include "model/capacity/admission.hpp"
#include "parsers/xml.hpp"

namespace sliceprobe {

/// libvirt's record of each running domain is `NAME.xml` in this folder.
constexpr std::string_view status_folder = "/run/libvirt/qemu";
constexpr std::size_t domain_xml_limit = 4 * mebibyte;

Domain parse_domain(File file);

// Each of these takes a `<domain>`.
Domain parse_domain(pugi::xml_node root, const File& file);
DeclaredMemory parse_guest_memory(pugi::xml_node domain, const File& file);
/// Whether it has a VFIO or vDPA device, which pins the whole guest.
bool pins_memory(pugi::xml_node domain);
/// Whether QEMU makes all of the guest resident at the start, and keeps it so.
bool takes_all_at_start(pugi::xml_node domain);
/// Each of its vCPUs by index, and whether that is plugged in.
std::vector<bool> plugged_vcpus(pugi::xml_node root);

/// libvirt's lists can take an id out again: `0-3,^2`.
std::vector<unsigned> domain_ids(std::string_view text, unsigned max_id, const Place& place);

template <class Set>
Set domain_list(pugi::xml_node element, const char* attribute, const File& file) {
    return Set(domain_ids(element.attribute(attribute).value(), Set::max_id, file.place(0, attribute)));
}

inline std::string_view attribute_of(pugi::xml_node element, const char* name) {
    return element.attribute(name).value();
}

}  // namespace sliceprobe
