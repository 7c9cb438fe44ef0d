#pragma once

#include <span>
#include <variant>

#include "base/error.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

struct Host;
struct Capacity;
struct Facts;
struct OnedHost;
struct Granted;
struct Fleet;
struct FrontEnd;

// What a rule reads decides which commands run it.
using OnReport = void(const Host& host, const Capacity& capacity, Found& found);
using OnHost = void(const Facts& facts, Found& found);
using OnGrant = void(const OnedHost& host, const Granted& granted, Found& found);
using OnBooks = void(const OnedHost& host, Found& found);
using OnFleetHost = void(const OnedHost& host, const Fleet& fleet, Found& found);
using OnFrontEnd = void(const FrontEnd& front_end, Found& found);

using Cure = std::vector<Adjustment>;
/// The plain cure of a finding, if it has one. It takes CPUs only from the VMs or from the host's own slices.
using CureOf = Cure(const Finding& finding, const Facts& facts);

enum Trait : unsigned {
    none = 0,
    for_vms = 1,          ///< It is not run for the host's own slices.
    of_vms = 2,           ///< `probe vms` runs it too.
    any_host = 4,         ///< `status` runs it for a host without our report too.
    by_layout = 8,        ///< Under a layout, `apply` mends it. The same goes for each finding with a cure.
    mend_first = 16,      ///< Otherwise another remedy would build on the fault.
    stops_remedies = 32,  ///< While it stands, what the slices were meant to be is unclear.
    harms_vms = 64,       ///< The fleet's report carries it to `status`.
};

struct Rule {
    std::string_view name;  ///< Stable: scripts match on it. A name may have a row for each kind of facts.
    Severity severity;
    std::variant<OnReport*, OnHost*, OnGrant*, OnBooks*, OnFleetHost*, OnFrontEnd*> find;
    unsigned traits = none;
    CureOf* cure = nullptr;

    bool is(Trait trait) const { return (traits & trait) != 0; }
};

std::span<const Rule> all_rules();
const Rule& rule_of(const Finding& finding);

/// Adds what the rules of one kind find in `facts`, among those that are `wanted`.
template <class Kind, class Filter, class... Inputs>
void run_rules(Findings& findings, Filter wanted, const Inputs&... facts) {
    for (const Rule& rule : all_rules()) {
        Found found(rule.name, rule.severity, findings);
        if (std::holds_alternative<Kind*>(rule.find) && wanted(rule))
            std::get<Kind*>(rule.find)(facts..., found);
    }
}

inline bool every_rule(const Rule& /*rule*/) {
    return true;
}

/// A line for each name, in alphabetical order, with its usual severity after a space.
std::string list_of_findings();

/// The value of `--ignore`: names between commas or spaces, in any letter case. Refuses an unknown one.
std::vector<std::string> parse_finding_names(std::string_view text, const Place& place);

}  // namespace sliceprobe
