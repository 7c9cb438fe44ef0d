#pragma once

#include <vector>

#include "base/file.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

constexpr std::size_t host_xml_limit = 16 * mebibyte;

/// The output of `onehost show -x`.
OnedHost parse_host_xml(File file);

struct HostList {
    std::vector<OnedHost> hosts;
    /// One bad host does not hide the others. Each of these has only its `fault`, its `slice` and what names
    /// it.
    std::vector<OnedHost> unreadable;
};

/// The output of `onehost list -x`.
HostList parse_host_list(File file);

/// The output of `onevm list -x --extended`.
std::vector<OnedVm> parse_vm_list(File file);
std::vector<OnedCluster> parse_cluster_list(File file);
std::vector<OnedZone> parse_zone_list(File file);

}  // namespace sliceprobe
