#pragma once

#include "base/file.hpp"
#include "model/capacity/admission.hpp"

namespace sliceprobe {

/// The VMs that were admitted and do not run yet, each as its domain's XML. The folder is locked for as long
/// as this lives, so that two VMs cannot both get the last room. A note lapses after two minutes.
class Starts {
public:
    explicit Starts(std::string folder);

    std::vector<Domain> read() const;
    /// Those that ran here until a moment ago. The hook leaves their notes.
    std::vector<Domain> read_ended() const;
    void add(const std::string& name, const File& xml) const;

private:
    std::vector<Domain> read_notes(std::string_view suffix) const;

    std::string folder_;
    Descriptor lock_;
};

}  // namespace sliceprobe
