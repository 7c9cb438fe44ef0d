#pragma once

#include <span>
#include <variant>

#include "base/error.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

struct Host;
struct Capacity;
struct ShimFacts;
struct Facts;
struct OnedHost;
struct Granted;
struct Fleet;
struct FrontEnd;

// What a rule reads decides which commands run it.
using OnReport = void(const Host& host, const Capacity& capacity, Found& found);
using OnShim = void(const ShimFacts& shim, Found& found);
using OnHost = void(const Facts& facts, Found& found);
using OnGrant = void(const OnedHost& host, const Granted& granted, Found& found);
using OnBooks = void(const OnedHost& host, Found& found);
using OnFleetHost = void(const OnedHost& host, const Fleet& fleet, Found& found);
using OnFrontEnd = void(const FrontEnd& front_end, Found& found);

using Proposal = std::vector<Adjustment>;
/// The changes that might clear a finding, the likeliest intent first. None takes a CPU from a slice other
/// than the VMs' and the host's own.
using Proposer = std::vector<Proposal>(const Finding& finding, const Facts& facts);

enum Trait : unsigned {
    none = 0,
    for_vms = 1,          ///< It is not run for the host's own slices.
    of_vms = 2,           ///< `probe vms` runs it too.
    any_host = 4,         ///< `status` runs it for a host without our report too.
    by_layout = 8,        ///< Under a layout, `apply` mends it. So it does each finding that has a proposal.
    mend_first = 16,      ///< Otherwise another remedy would build on the fault.
    own_cause = 32,       ///< Another finding's remedy may hide it, but is no remedy for it.
    stops_remedies = 64,  ///< While it stands, what the slices were meant to be is unclear.
    harms_vms = 128,      ///< The fleet's report carries it to `status`.
};

struct Rule {
    std::string_view name;  ///< Stable: scripts match on it. A name may have a row for each kind of facts.
    Severity severity;
    std::variant<OnReport*, OnShim*, OnHost*, OnGrant*, OnBooks*, OnFleetHost*, OnFrontEnd*> find;
    unsigned traits = none;
    Proposer* propose = nullptr;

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
