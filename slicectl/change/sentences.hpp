#pragma once

#include "slicectl/change/change.hpp"

namespace sliceprobe {

/// The changes as a plan, a dry run and a real run print them. Folders and pins follow from the rest and
/// are left out, and interrupts or threads that go to the same CPUs share one sentence.
std::vector<std::string> sentences_of(const Changes& changes, const std::string& root = "");

}  // namespace sliceprobe
