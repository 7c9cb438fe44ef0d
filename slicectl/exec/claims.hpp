#pragma once

#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "parsers/kernel/process.hpp"
#include "slicectl/exec/cpu_pool.hpp"

namespace sliceprobe {

constexpr const char* default_claims_folder = "/run/lock/sliceprobe";

/// Exclusive cores and the workload that has them.
struct Claim {
    ProcessId holder;
    std::string pool;
    std::string program;
    Grant grant;
};

/// The folder of claims, one file each, locked for as long as this lives. A claim stands while its
/// workload runs, so it needs neither a daemon nor a descriptor that the workload could close.
class Claims {
public:
    enum class Access { read, write };

    /// For writing it creates the folder, and deletes claims that have lapsed.
    Claims(std::string folder, Access access);

    const std::vector<Claim>& standing() const { return standing_; }
    CpuSet taken() const;
    void add(const Claim& claim) const;

private:
    std::optional<Claim> read(const std::string& name) const;

    std::string folder_;
    Descriptor fd_;
    std::vector<Claim> standing_;
};

}  // namespace sliceprobe
