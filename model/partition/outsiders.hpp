#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// A slice that the host has, and the layout does not name.
struct Outsider {
    std::string name;
    CpuSet cpus;                 ///< Those that it has set for itself, unless that is all of them.
    std::optional<Bytes> limit;  ///< None too for one so high that it says nothing of the slice's use.
    Bytes unreclaimable;         ///< What the kernel cannot reclaim from it.
};

/// The slices directly below the root, other than those `named` and the four that each plan has.
std::vector<Outsider> outsiders_of(const Facts& facts, const std::vector<std::string>& named);

/// What a slice holds that the kernel cannot reclaim. Zero for one that is not there.
Bytes unreclaimable_in(const Facts& facts, const std::string& slice);

/// A quarter more than that, rounded up so coarsely that it stands still while use varies.
Bytes with_margin(Bytes unreclaimable);

/// What a slice needs on a host of this size, where nothing else is known.
Bytes usual_memory(const std::string& slice, Bytes host_memory);

}  // namespace sliceprobe
