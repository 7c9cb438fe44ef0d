#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/id_set.hpp"

namespace sliceprobe {

/// A size, or a percentage of the host's memory.
struct Amount {
    Bytes size;
    std::uint64_t hundredths_of_percent = 0;
    bool lacks_unit = false;
    std::string doubtful_text = {};  ///< As it was typed, where its point could be a thousands separator.

    /// In whole pages, as the kernel keeps a limit.
    Bytes of(Bytes memory) const {
        return (size + Bytes{scaled(memory.count, hundredths_of_percent, 10'000)})
            .rounded_down_to(Bytes{4096});
    }
};

/// What one slice needs.
struct SliceNeeds {
    std::string name;
    std::size_t line = 0;
    std::size_t cores = 0;
    CpuSet cpus;  ///< In place of `cores`.
    std::vector<std::string> near;
    std::optional<Amount> memory;
    std::map<Bytes, std::uint64_t> hugepages;  ///< By page size.
    std::vector<std::string> services;

    bool has_own_cpus() const { return cores != 0 || !cpus.empty(); }
};

/// How an administrator wants a host divided.
struct Layout {
    std::string file;
    std::string text;
    std::optional<Amount> kernel_memory;
    bool steers_interrupts = true;
    std::vector<SliceNeeds> slices;
};

}  // namespace sliceprobe
