#pragma once

#include "model/capacity/capacity.hpp"
#include "model/capacity/usage.hpp"
#include "model/facts/facts.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

std::string as_template(const Capacity& capacity, std::string_view status);
/// What guests and their QEMUs can hold. By this, `status` tells a full host from an overbooked one.
std::string room_attributes(const Capacity& capacity);

/// What `status` needs to know of the host's use: what VMs hold, which run, the hook, and these findings.
std::string use_attributes(const Facts& facts, const Findings& harm);

std::string as_template(const Usage& usage);

/// One line, whatever `value` holds.
std::string text_attribute(std::string_view name, std::string_view value);

}  // namespace sliceprobe
