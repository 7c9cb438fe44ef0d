#pragma once

#include "slicectl/change/journal.hpp"

namespace sliceprobe {

/// A program that root runs at boot must lie where only root can write.
constexpr const char* boot_program_copy = "/usr/local/lib/sliceprobe/layout/slicectl";

const JournalPlace& layout_journal_place();

/// The journal of `apply`, as this release or release 1.1 left it.
Journal read_layout_journal(const Machine& machine);

/// Adds the files of a layout that the journal does not list, such as those of `plan --output`, and their
/// slices. Where the administrator's own units set a slice's CPUs or limit, those replace the noted ones.
Journal with_all_of_ours(Journal journal, const Machine& machine, Bytes host_memory);

/// The same for the files alone.
void adopt_layout_files(Journal& journal, const Machine& machine);

}  // namespace sliceprobe
