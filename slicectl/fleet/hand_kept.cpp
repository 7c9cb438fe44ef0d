#include "slicectl/fleet/hand_kept.hpp"

#include <fmt/format.h>

#include "base/id_list.hpp"
#include "base/json.hpp"
#include "base/quoting.hpp"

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
        if (!host.is_ours()) throw Error(host.fault);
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

// No fault in the file may keep a fleet from being released.
ListsOfBefore::ListsOfBefore(const std::string& path, const SettingsFile& settings) : settings_(settings) {
    try {
        const auto file = read_if_present(path, 16 * mebibyte);
        if (const auto content = unsealed(file.value_or(File{}).text); content.is_object())
            content.get_to(by_id_);
    } catch (const std::exception&) {
        by_id_.clear();
    }
}

void ListsOfBefore::add(const HostList& listed) {
    for (const auto& host : listed.hosts) {
        if (host.our_attributes.empty() && !host.is_erased())
            by_id_[std::to_string(host.id)] = (host.isolcpus - host.placeholders()).ranges();
    }
}

CpuSet ListsOfBefore::of(const OnedHost& host) const {
    const auto noted = by_id_.find(std::to_string(host.id));
    return noted == by_id_.end() ? settings_.for_host(host.name).policy.isolate
                                 : typed_list<CpuSet>(noted->second, {});
}

std::optional<std::string> ListsOfBefore::text() const {
    return by_id_.empty() ? std::nullopt : std::optional(sealed(by_id_) + '\n');
}

}  // namespace sliceprobe
