#pragma once

#include "model/facts/facts.hpp"

namespace sliceprobe {

/// Something of the host's own that needs certain CPUs in its slice: a pinned thread, or a service's setting.
struct Tie {
    std::string unit;  ///< Empty outside a service.
    std::string what;  ///< Such as `thread pmd-c02 (901)`.
    CpuSet cpus;
    bool needs_each = false;
    std::string slice;  ///< Where it is without a layout.

    /// The slice that it is in under a layout, once its service has been restarted.
    std::string slice_under(const std::optional<Applied>& applied) const;
    /// Those of its CPUs that it cannot do without, and that are not among `allowed`.
    CpuSet lacks_in(const CpuSet& allowed) const;
    /// Whether it keeps its CPUs busy, or has no other to go to.
    bool is_strict() const { return needs_each || cpus.size() == 1; }
};

std::vector<Tie> ties_of(const Facts& facts);

/// A sentence for each service or thread that would lose the CPUs that it needs, with the lines of a layout
/// that would keep them.
std::vector<std::string> stranded_by(const Facts& before, const Facts& after);

/// A sentence for each service or thread that would go on with fewer of the CPUs that it is tied to.
std::vector<std::string> narrowed_by(const Facts& before, const Facts& after);

/// The name for a slice of the service's own.
std::string slice_name_for(const std::string& unit);

}  // namespace sliceprobe
