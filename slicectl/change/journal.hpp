#pragma once

#include <set>

#include "slicectl/change/machine.hpp"

namespace sliceprobe {

/// What a machine had before slicectl first changed each thing. It is on disk before the first change.
/// It is also the manifest: removal restores what it lists, and touches nothing else.
struct Journal {
    State earlier;
    bool unfinished = false;       ///< A run has begun and not ended, so systemd may be behind the files.
    std::set<unsigned> immovable;  ///< Interrupts that the kernel has refused to move since the boot.
    Pins pins;                     ///< Since the boot too.

    /// Takes over a file that is ours by its name. It counts as having been absent.
    void adopt(const std::string& path) { earlier.files.try_emplace(path); }
    /// The same for a folder, which goes once it is empty.
    void adopt_folder(const std::string& path) { earlier.folders.try_emplace(path, false); }

    bool operator==(const Journal&) const = default;
};

/// Where a journal is kept. The folders of both files are ours.
struct JournalPlace {
    std::string lasting;
    std::string until_boot = {};             ///< For what a boot resets.
    std::vector<std::string> replaces = {};  ///< Files in which release 1.1 kept the same.
};

/// A journal that this release cannot read, and must not replace.
class LaterJournal : public Error {
public:
    using Error::Error;
};

/// Where there is no journal, an empty one. A damaged journal is an error that names the file.
Journal read_journal(const Machine& machine, const JournalPlace& place);

/// An empty journal leaves no file and no folder.
void write_journal(Machine& machine, const JournalPlace& place, const Journal& journal);

}  // namespace sliceprobe
