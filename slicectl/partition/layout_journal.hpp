#pragma once

#include "slicectl/change/journal.hpp"

namespace sliceprobe {

/// A program that root runs at boot must lie where only root can write.
constexpr const char* boot_program_copy = "/usr/local/lib/sliceprobe/layout/slicectl";

const JournalPlace& layout_journal_place();

/// The journal of `apply`, as this release or release 1.1 left it.
Journal read_layout_journal(const Machine& machine);

/// With the files of a layout that it does not list, such as those of `plan --output`, and their slices.
/// Each slice gets the settings that it has without the layout: the administrator's units have the last word.
Journal with_all_of_ours(Journal journal, const Machine& machine, Bytes host_memory);

/// The same for the files alone.
void adopt_layout_files(Journal& journal, const Machine& machine);

}  // namespace sliceprobe
