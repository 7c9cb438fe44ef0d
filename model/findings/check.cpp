#include "model/findings/check.hpp"

#include <array>

#include "model/findings/remedies.hpp"
#include "model/findings/slice.hpp"

namespace sliceprobe {

Findings findings_of(const Facts& facts) {
    constexpr std::array families{cpu_findings, memory_findings,    kill_findings, settings_findings,
                                  vm_findings,  host_work_findings, oned_findings};
    Findings found = slice_findings(facts.host, facts.capacity);
    for (const auto family : families) family(facts, found);
    return found;
}

Findings check_host(const Facts& facts) {
    Findings found = findings_of(facts);
    add_remedies(found, facts, findings_of);
    std::ranges::stable_sort(found, std::greater{}, &Finding::severity);
    return found;
}

}  // namespace sliceprobe
