#include "parsers/libvirt/xml_values.hpp"

namespace sliceprobe {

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

}  // namespace sliceprobe
