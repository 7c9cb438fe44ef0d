#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// Every rule's findings, with no remedy for a setting.
Findings findings_of(const Facts& facts);

/// The same with their remedies, the gravest first.
Findings check_host(const Facts& facts);

}  // namespace sliceprobe
