#pragma once

#include "base/file.hpp"
#include "base/id_set.hpp"

namespace sliceprobe {

enum class ListStyle {
    kernel,  ///< `0-3,8`, and nothing else.
    typed,   ///< Commas, spaces or both between the items.
};

std::vector<unsigned> parse_ids(std::string_view text, ListStyle style, unsigned max_id, const Place& place);

/// Refuses the same texts as `typed_list`. It does not expand ranges, so a wide one costs no time.
void check_typed_list(std::string_view text, unsigned max_id, const Place& place);

template <class Set>
Set kernel_list(const File& file) {
    return Set(parse_ids(file.value(), ListStyle::kernel, Set::max_id, file.place()));
}

template <class Set>
Set typed_list(std::string_view text, const Place& place) {
    return Set(parse_ids(text, ListStyle::typed, Set::max_id, place));
}

/// A mask of the kernel's, such as `ff,00000003`.
CpuSet kernel_mask(const File& file);
std::string mask_text(const CpuSet& cpus);

}  // namespace sliceprobe
