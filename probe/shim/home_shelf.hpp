#pragma once

#include "probe/shim/call.hpp"
#include "probe/shim/hold.hpp"

namespace sliceprobe {

/// A host's files in the private folder of the user who runs the probes.
class HomeShelf : public Shelf {
public:
    explicit HomeShelf(const ShimCall& call);

    /// Keeps other reports from changing the files for as long as the result lives.
    static Descriptor lock();

    std::string read(const char* name) const override;
    void write(const char* name, const std::string& text) override;
    void remove(const char* name) override;

private:
    std::string path_of(const char* name) const { return start_ + '.' + name + ".json"; }

    std::string start_;
};

}  // namespace sliceprobe
