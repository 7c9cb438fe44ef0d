#include "slicectl/partition/recorded.hpp"

#include "output/units.hpp"

namespace sliceprobe {

State files_of_record(const Facts& facts, const std::string& program) {
    const auto& applied = facts.host.applied;
    State state;
    if (!applied || applied->find("system.slice") == nullptr) return state;
    for (auto& [path, text] : files_of({.target = *applied}, {}, program))
        state.files[path] = {std::move(text)};
    return state;
}

State with_what_the_record_implies(State now, const State& written, const State& ours, const Facts& facts) {
    const std::string record(Applied::file);
    if (!written.files.contains(record) || !ours.files.contains(record)) return now;
    const bool same_plan = written.files.at(record) == ours.files.at(record);
    for (const auto& [path, content] : (same_plan ? ours : written).files) {
        // A recording does show whether a slice's drop-in is there.
        if (now.files[path] || !folder_of(path).ends_with(".slice.d")) now.files[path] = content;
    }
    // Only the journal knows which interrupts the kernel has refused to move, and a recording does not say
    // which ones belong to a device that a slice is near.
    const Share* vms = facts.host.applied->find(default_vm_slice);
    for (const auto& interrupt : facts.around.interrupts) {
        if (interrupt.belongs_there() ||
            (same_plan && vms != nullptr && (interrupt.cpus & vms->cpus).empty()))
            now.interrupts.erase(interrupt.number);
    }
    return now;
}

}  // namespace sliceprobe
