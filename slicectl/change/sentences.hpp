#pragma once

#include "slicectl/change/change.hpp"

namespace sliceprobe {

/// The changes as a plan, a dry run and a real run print them. Folders follow from their files and are left
/// out, and interrupts or threads that go to the same CPUs share one sentence.
std::vector<std::string> sentences_of(const Changes& changes, const std::string& root = "");

}  // namespace sliceprobe
