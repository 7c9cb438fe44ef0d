#pragma once

#include "model/findings/finding.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

// Only an undeploy gives any VM new pins and keeps the books true. A migration, and so `onevm resched`, skips
// the test of whether the VM fits, and frees the wrong pins of one that is powered off. A resize levels
// uneven cells.

/// Marks a finding as one that new pins for `vm` would clear.
Finding needing_new_pins(std::int64_t vm, Finding finding);

/// Works out the remedies that give VMs new pins. No two of them count on the same room.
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

    Advice advise(const OnedHost& host, const OnedVm& vm);
    const OnedHost* take_room(const OnedHost& from, const OnedVm& vm);

    const std::vector<OnedHost>& hosts_;
    std::map<std::uint64_t, OnedHost> promised_;  ///< Targets, as they will be after the remedies so far.
};

/// Pins every cell of `vm` as oned would, each with its own node's memory. Empty where one does not fit.
/// oned's own test tries each cell alone, and so lets in VMs that it then cannot pin.
std::optional<OnedHost> with_vm_pinned(OnedHost host, const OnedVm& vm);

}  // namespace sliceprobe
