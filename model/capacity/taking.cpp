#include "model/capacity/taking.hpp"

#include <bit>

namespace sliceprobe {
namespace {

// Some hosts give `user.slice` a very high limit, such as 90% of memory, only as a backstop. We ignore such a
// limit, unless the VMs' own limit is so low that both fit in the host.
bool is_backstop(Bytes limit, const Host& host) {
    const Bytes memory = host.topology.memory;
    const auto ours = host.slice.lowest_limit();
    return limit >= memory / 4 * 3 && (!ours || ours->value + limit > memory);
}

}  // namespace

std::optional<Bytes> limit_taken_by(const Group& group, const Host& host) {
    const auto limit = group.limit();
    if (!limit || is_backstop(*limit, host)) return std::nullopt;
    // A kernel that charges hugepages has them in the limit, and they are counted as pools already.
    const Portion* portion =
        host.applied && host.slice.hugepages_charged ? host.applied->find(group.path.name()) : nullptr;
    const Bytes pages =
        std::max(group.charged_pages, portion == nullptr ? Bytes{} : size_of(portion->hugepages));
    return std::max(*limit - pages, group.held());
}

Bytes use_taken_by(const Group& group) {
    Bytes held = group.held();
    for (const auto& slice : group.limited_slices) held = held - slice.held();
    return with_margin(held);
}

Bytes taken_by(const Group& group, const Host& host) {
    if (const auto limit = limit_taken_by(group, host)) return *limit;
    Bytes size = use_taken_by(group);
    for (const auto& slice : group.limited_slices)
        size += limit_taken_by(slice, host).value_or(use_taken_by(slice));
    return size;
}

// An idle slice holds a little of the kernel's own memory, which the kernel's share covers.
Bytes with_margin(Bytes held) {
    if (held < one_mib * 16) return {};
    const Bytes size = held + held / 4;
    return size.rounded_up_to(std::max(one_mib * 64, Bytes{std::bit_floor(size.count / 16)}));
}

}  // namespace sliceprobe
