#pragma once

#include "base/text.hpp"
#include "model/oned/update.hpp"

namespace sliceprobe {

/// What oned does at an update.
inline OnedHost updated(OnedHost host, const HostUpdate& update) {
    if (std::string_view text = update.attributes; text.starts_with("ISOLCPUS")) {
        take_until(text, '"');
        std::vector<unsigned> cpus;
        for (const auto& word : typed_words(take_until(text, '"'))) cpus.push_back(std::stoi(word));
        host.isolcpus = host.listed = CpuSet(cpus);
    }
    for (auto& node : host.nodes) {
        for (auto& core : node.cores) {
            for (auto& [cpu, owner] : core) {
                if (owner < 0) owner = host.isolcpus.contains(cpu) ? OnedThread::reserved : OnedThread::free;
            }
        }
    }
    return host;
}

inline bool would_abort(const OnedHost& host) {
    return std::ranges::any_of(host.nodes, &OnedNode::aborts_oned);
}

}  // namespace sliceprobe
