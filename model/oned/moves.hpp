#pragma once

#include "model/findings/finding.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

// Only an undeploy gives any VM new pins and keeps the books true. A migration, and so `onevm resched`, skips
// the test of whether the VM fits, and frees the wrong pins of one that is powered off. A resize levels
// uneven cells.

/// Marks a finding as one that new pins for `vm` would clear.
Finding needing_new_pins(std::int64_t vm, Finding finding);

/// Works out the remedies that give VMs new pins. None stops a VM that has nowhere to go, and no two count on
/// the same room.
class Mover {
public:
    explicit Mover(const std::vector<OnedHost>& hosts) : hosts_(hosts) {}

    /// For each of a host's findings that `needing_new_pins` has marked.
    void add_remedies(const OnedHost& host, Findings& found);

private:
    struct Advice {
        Remedy remedy;
        std::string choice;
    };

    std::map<std::int64_t, Advice> advise_all(const OnedHost& host, const std::vector<const OnedVm*>& vms);
    Advice advise(const OnedHost& host, const OnedVm& vm, std::optional<OnedHost>& home);
    const OnedHost* take_room(const OnedHost& from, const OnedVm& vm);

    const std::vector<OnedHost>& hosts_;
    std::map<std::uint64_t, OnedHost> promised_;  ///< Targets, as they will be after the remedies so far.
};

}  // namespace sliceprobe
