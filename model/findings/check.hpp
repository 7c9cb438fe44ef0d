#pragma once

#include "model/facts/facts.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

/// The findings that need no more reading than the report does. `CGROUP_STATUS` is made of them.
Findings report_findings(const Host& host, const Capacity& capacity);

/// Those that `probe vms` shows.
Findings vm_findings(const Facts& facts);

/// Those beyond the report's own that warn of harm to a VM. The fleet's report carries them to `status`.
Findings harm_findings(const Facts& facts);

/// Every rule's findings, with no remedy for a setting.
Findings findings_of(const Facts& facts);

/// Gives each finding its plain cure, where that is safe to paste.
void add_remedies(Findings& findings, const Facts& facts);

/// Every finding with its remedy, the gravest first.
Findings check_host(const Facts& facts);

}  // namespace sliceprobe
