#pragma once

#include "model/findings/finding.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

/// Whether a VM that leaves could take a node's `USAGE` below zero.
bool is_undercharged(const OnedHost& host);

/// The VMs on the host's books that `host.vms` lacks. It leaves out pinned VMs if the nodes are charged for
/// all of the host's memory, since the host's own document then shows enough of them.
std::vector<std::int64_t> unaccounted_vms(const OnedHost& host);

/// Whether the host's usage, pages or pins differ from what its `vms` hold.
bool books_seem_wrong(const OnedHost& host);

/// Marks a finding as one that new pins for `vm` would clear.
Finding needing_new_pins(std::int64_t vm, Finding finding);

/// Gives each such finding its cure. That is a remedy only where pasting it stops no VM that may have nowhere
/// to go. Otherwise it is a choice, and the administrator says where the VM goes.
void add_cures_with_new_pins(const OnedHost& host, Findings& found);

}  // namespace sliceprobe
