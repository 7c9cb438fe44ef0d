#include "base/run_options.hpp"

#include "base/text.hpp"

namespace sliceprobe {

void RunOptions::set(const OptionSpec& spec, const std::string& text, const Place& place) {
    if (spec.value == nullptr) {
        values_[spec.name] = parse_switch(text, place) ? "yes" : "no";
        return;
    }
    std::vector<std::string_view> choices;
    for (std::string_view rest = spec.value; !rest.empty();) choices.push_back(take_until(rest, '|'));
    values_[spec.name] =
        choices.size() == 1 ? text : std::string(choices[position_among(text, choices, place)]);
}

std::string RunOptions::operator[](const std::string& name) const {
    const auto entry = values_.find(name);
    return entry == values_.end() ? "" : entry->second;
}

}  // namespace sliceprobe
