#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "base/id_set.hpp"
#include "parsers/xml.hpp"

namespace sliceprobe {

/// A number with one of libvirt's units, which is KiB where there is none.
Bytes domain_size(std::string_view number, std::string_view unit, const Place& place);
/// The same from an element's text and its attribute `unit`.
Bytes size_in(pugi::xml_node element, const File& file);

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
