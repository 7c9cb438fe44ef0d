// Lines that parse, but are probably not what was meant. Telling that needs the host, so the parser cannot do
// it. A line that is in force already is never refused.

#include <fmt/format.h>

#include "base/typed_size.hpp"
#include "model/partition/plan.hpp"

namespace sliceprobe {
namespace {

// By one letter that is added, dropped or changed, or by two neighbours that have changed places.
bool is_one_slip_from(std::string_view typed, std::string_view meant) {
    const auto [at_typed, at_meant] = std::ranges::mismatch(typed, meant);
    typed = {at_typed, typed.end()};
    meant = {at_meant, meant.end()};
    if (typed.empty() || meant.empty()) return typed.size() + meant.size() == 1;
    const bool swapped = typed.size() > 1 && meant.size() > 1 && typed[0] == meant[1] &&
                         typed[1] == meant[0] && typed.substr(2) == meant.substr(2);
    return swapped || typed.substr(1) == meant || typed == meant.substr(1) ||
           typed.substr(1) == meant.substr(1);
}

void check_name(const SliceNeeds& slice, const Layout& layout, const Facts& facts) {
    if (facts.around.top_group(slice.name) != nullptr) return;
    for (const std::string_view meant : {"system.slice", "user.slice", "machine.slice"}) {
        if (!is_one_slip_from(slice.name, meant) ||
            std::ranges::count(layout.slices, meant, &SliceNeeds::name) != 0)
            continue;
        throw Error(
            {layout.file, slice.line}, slice.name,
            fmt::format("the host has no such slice; did you mean {0}? If not, add a section [{0}]", meant));
    }
}

// A bare number is bytes, but OpenNebula counts in KiB.
void check_unit(const std::optional<Amount>& amount, const Place& place, bool in_force, Bytes host_memory,
                Plan& plan) {
    if (amount && !in_force && !amount->doubtful_text.empty()) refuse_point(amount->doubtful_text, place);
    if (!amount || !amount->lacks_unit) return;
    const Bytes as_kib = Bytes::from_kib(amount->size.count);
    if (!in_force && as_kib <= std::max(host_memory, Bytes{std::uint64_t{64} << 30})) {
        throw Error(place, std::to_string(amount->size.count),
                    fmt::format("needs a unit, such as M or G: it is {} in bytes, but {} in KiB",
                                human(amount->size), human(as_kib)));
    }
    plan.warnings.push_back(fmt::format("The size {} has no unit, so it is bytes: {} for {}.",
                                        amount->size.count, human(amount->size), place.key));
}

}  // namespace

void refuse_typos(const Layout& layout, const Facts& facts, Plan& plan) {
    const auto& applied = facts.host.applied;
    const Bytes memory = facts.host.topology.memory;
    const auto is = [](const std::optional<Amount>& amount, std::optional<Bytes> size) {
        return amount && amount->of({}) == size;
    };
    // Release 1.1 did not record the kernel's memory.
    check_unit(layout.kernel_memory, {layout.file, 0, "kernel-memory"},
               applied && (!applied->kernel_memory || is(layout.kernel_memory, applied->kernel_memory)),
               memory, plan);
    for (const auto& slice : layout.slices) {
        const Portion* portion = applied ? applied->find(slice.name) : nullptr;
        if (portion == nullptr) check_name(slice, layout, facts);
        check_unit(slice.memory, {layout.file, slice.line, slice.name},
                   portion != nullptr && is(slice.memory, portion->memory_max), memory, plan);
    }
}

}  // namespace sliceprobe
