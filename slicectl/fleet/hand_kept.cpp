#include "slicectl/fleet/hand_kept.hpp"

#include <fmt/format.h>

#include "base/quoting.hpp"
#include "parsers/settings/settings_file.hpp"

namespace sliceprobe {
namespace {

std::string pattern_for(const OnedHost& host) {
    if (host.name.empty() || printable(host.name) != host.name ||
        host.name.find_first_of(" ,\"'#;") != std::string::npos) {
        throw Error(
            fmt::format("host {} ('{}'): no section can have this name; rename it", host.id, host.name));
    }
    std::string pattern;
    for (const char c : host.name) {
        if (std::string_view("*?[]\\(){}|^$+").find(c) != std::string_view::npos) pattern += '\\';
        pattern += c;
    }
    return pattern;
}

}  // namespace

std::string sections_for_hand_kept(const HostList& listed, const File& settings) {
    for (const auto& host : listed.unreadable) {
        if (!host.is_ours) throw Error(host.reason);
    }
    const SettingsFile present(settings);
    present.refuse_faults();
    std::string sections;
    for (const auto& host : listed.hosts) {
        if (host.is_ours()) continue;
        if (!host.isolcpus_fault.empty())
            throw Error(fmt::format("host {}: {}", host.name, host.isolcpus_fault));
        const CpuSet isolated = present.for_host(host.name).policy.isolate;
        if ((host.isolcpus - host.placeholders() - isolated).empty()) continue;
        sections += fmt::format("\n# This host's ISOLCPUS was kept by hand.\n[host {}]\nisolate = {}\n",
                                pattern_for(host), (host.isolcpus | isolated).commas());
    }
    return sections;
}

}  // namespace sliceprobe
