#pragma once

#include "model/partition/plan.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// `proposal` is the text of the layout, where the administrator gave none. `changes` are sentences.
std::string as_text(const Plan& plan, const std::vector<std::string>& changes, const Hardware& hardware,
                    const std::string& proposal, const Palette& palette);
std::string as_json(const Plan& plan, const std::vector<std::string>& changes, const std::string& proposal);

}  // namespace sliceprobe
