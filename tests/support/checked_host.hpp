#pragma once

#include "model/findings/check.hpp"
#include "support/made_up_host.hpp"

namespace sliceprobe {

/// VMs have 1-3,5-7 and 4 GiB; the system has the first core and 1 GiB.
MadeUpHost sound();

Facts facts_of(const MadeUpHost& files, const Policy& policy = {},
               const std::string& slice = "machine.slice");
Findings checked(const MadeUpHost& files, const Policy& policy = {},
                 const std::string& slice = "machine.slice");

/// "SEVERITY|EVIDENCE|REMEDY" of each finding of that name.
std::string raised(const Findings& findings, std::string_view name);
std::string raised(const MadeUpHost& host, std::string_view name, const Policy& policy = {});

}  // namespace sliceprobe
