#include "model/host/unit_settings.hpp"

namespace sliceprobe {
namespace {

// A set that lies wholly outside the parent's gets the parent's from the kernel.
template <class Set>
bool narrow_set(std::optional<Sourced<Set>>& actual, const std::optional<Sourced<Set>>& configured) {
    if (!actual || !configured || (actual->value & configured->value).empty()) return false;
    actual = {actual->value & configured->value, configured->file};
    return true;
}

template <class T>
bool tighten_limit(std::optional<Limit<T>>& actual, const std::optional<Sourced<T>>& configured, Knob knob) {
    if (!configured || (actual && actual->value <= configured->value)) return false;
    actual = {configured->value, configured->file, std::move(knob)};
    return true;
}

}  // namespace

Slice with_unit_settings(Slice inherited, const UnitSettings& settings) {
    Slice slice = std::move(inherited);
    const std::string unit = slice.path.unit().value_or("");
    const auto note = [&](const char* property, bool applied) {
        if (applied) slice.from_unit.emplace_back(property);
    };
    slice.skipped = settings.skipped;
    if (slice.cpus && settings.cpus && (slice.cpus->value & settings.cpus->value).empty()) {
        slice.skipped.push_back(settings.cpus->file + ": AllowedCPUs names only absent CPUs");
    }
    note("AllowedCPUs", narrow_set(slice.cpus, settings.cpus));
    note("AllowedMemoryNodes", narrow_set(slice.mems, settings.mems));
    note("MemoryMax",
         tighten_limit(slice.memory_max, settings.memory_max, {unit, "MemoryMax", "", "infinity"}));
    note("MemoryHigh",
         tighten_limit(slice.memory_high, settings.memory_high, {unit, "MemoryHigh", "", "infinity"}));
    note("CPUQuota", tighten_limit(slice.quota, settings.quota, {unit, "CPUQuota", "", ""}));
    return slice;
}

}  // namespace sliceprobe
