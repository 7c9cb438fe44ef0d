#pragma once

#include "model/facts/facts.hpp"
#include "model/findings/finding.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

// Each takes the VMs from `facts.around`.
std::string vms_as_text(const Facts& facts, const Findings& findings, const Palette& palette);
std::string vms_as_json(const Facts& facts, const Findings& findings);
std::string vms_as_prometheus(const Facts& facts);

}  // namespace sliceprobe
