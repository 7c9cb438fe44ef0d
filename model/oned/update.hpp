#pragma once

#include "model/oned/confirmation.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

/// What `slicectl sync` does about one host.
struct HostUpdate {
    bool due = false;
    bool urgent = false;     ///< oned would abort on the host as it stands.
    std::string attributes;  ///< Any update makes oned apply `ISOLCPUS`, so this is usually empty.
    std::string purpose;
    std::vector<std::string> notes;
    Confirmation confirmation;  ///< What holds once the update is made.
};

/// Never leaves a node with memory and no unreserved CPU, and never frees a placeholder.
HostUpdate update_for(const OnedHost& host);

/// Clears the reservations but for the placeholders, and our mark, until the probe next reports.
HostUpdate release_of(const OnedHost& host);

}  // namespace sliceprobe
