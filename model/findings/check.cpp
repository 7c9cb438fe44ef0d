#include "model/findings/check.hpp"

#include "model/findings/oned.hpp"
#include "model/findings/slice.hpp"
#include "model/findings/table.hpp"

namespace sliceprobe {
namespace {

auto rules_for(const Host& host) {
    return [has_vms = is_for_vms(host)](const Rule& rule) { return has_vms || !rule.is(for_vms); };
}

Findings findings_with(Trait trait, const Facts& facts) {
    Findings found;
    run_rules<OnHost>(
        found, [&](const Rule& rule) { return rule.is(trait) && rules_for(facts.host)(rule); }, facts);
    return found;
}

}  // namespace

Findings report_findings(const Host& host, const Capacity& capacity) {
    Findings found;
    run_rules<OnReport>(found, rules_for(host), host, capacity);
    return found;
}

Findings vm_findings(const Facts& facts) {
    return findings_with(of_vms, facts);
}

Findings harm_findings(const Facts& facts) {
    return findings_with(harms_vms, facts);
}

Findings findings_of(const Facts& facts) {
    Findings found = report_findings(facts.host, facts.capacity);
    run_rules<OnHost>(found, rules_for(facts.host), facts);
    if (!compares_with_oned(facts)) return found;
    run_rules<OnGrant>(found, every_rule, *facts.oned, granted_by_host(facts));
    run_rules<OnBooks>(found, every_rule, *facts.oned);
    return found;
}

Findings check_host(const Facts& facts) {
    Findings found = findings_of(facts);
    add_remedies(found, facts);
    std::ranges::stable_sort(found, std::greater{}, &Finding::severity);
    return found;
}

}  // namespace sliceprobe
