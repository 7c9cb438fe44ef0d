#pragma once

#include <vector>

#include "base/file.hpp"
#include "model/oned/host.hpp"
#include "model/oned/zone.hpp"

namespace sliceprobe {

constexpr std::size_t host_xml_limit = 16 * mebibyte;
constexpr std::size_t host_list_limit = 256 * mebibyte;

/// The output of `onehost show -x`.
OnedHost parse_host_xml(File file);

struct HostList {
    std::vector<OnedHost> hosts;

    struct Unreadable {
        bool is_ours = false;
        std::string reason;
        OnedHost host;  ///< Only what names it.
    };
    std::vector<Unreadable> unreadable;  ///< One bad host does not hide the others.
};

/// The output of `onehost list -x`.
HostList parse_host_list(File file);

/// Of the output of `onevm list -x --extended`, the VMs that have a place on a host, and by id those that are
/// pending.
std::vector<OnedVm> parse_vm_list(File file);

/// Whether a VM has `ONEDRS_BLOCKED`, and whether the timer has set it.
struct DrsBlock {
    std::uint64_t vm = 0;
    bool is_set = false;
    bool is_ours = false;
};

/// Of the same output, for every VM.
std::vector<DrsBlock> parse_drs_blocks(File file);

std::vector<OnedCluster> parse_cluster_list(File file);
std::vector<OnedZone> parse_zone_list(File file);

}  // namespace sliceprobe
