#pragma once

#include <string>

#include "probe/options.hpp"

namespace sliceprobe {

/// All that a command prints. Nothing is written until it is whole.
struct Outcome {
    std::string text;
    int exit_status = 0;
};

Outcome report(const Options& options);
Outcome explain(const Options& options);
Outcome check(const Options& options);
Outcome record(const Options& options);

}  // namespace sliceprobe
