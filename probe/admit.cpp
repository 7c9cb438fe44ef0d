#include <fmt/format.h>

#include "base/quoting.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/host.hpp"
#include "parsers/kernel/meminfo.hpp"
#include "parsers/libvirt/domain.hpp"
#include "probe/commands.hpp"
#include "probe/starts.hpp"

namespace sliceprobe {

Outcome admit(const Settings& settings, const FileSource& source) {
    const Domain domain = parse_domain(read_named_file("-", domain_xml_limit));
    // The notes are read before the VMs, so a VM that starts in between is in one or the other.
    const auto starts = settings.starts.empty() ? std::nullopt : std::optional<Starts>(settings.starts);
    AdmissionFacts facts{.policy = settings.policy,
                         .starting = starts ? starts->read() : std::vector<Domain>{},
                         .overcommit = settings.overcommit};
    facts.host = read_host(source, settings.slice, true);
    source.settle([&] {
        facts.default_page_size = std::max(
            Bytes{1024},
            find_meminfo(source.require("/proc/meminfo"), "Hugepagesize").value_or(Bytes{2 * mebibyte}));
        facts.held = Controller(source, read_cgroup_tree(source).memory, facts.host.slice.path)
                         .unreclaimable()
                         .value_or(Bytes{});
    });
    for (auto& vm : facts.host.vms) {
        if (const auto size = read_present_size(source, vm.name)) vm.guest_memory = size;
    }
    if (const auto reason = refusal(domain, facts))
        return {
            printable(fmt::format("{} does not fit in {}: {}", domain.name, settings.slice, *reason)) + '\n',
            1};
    if (starts) starts->add(domain);
    return {};
}

}  // namespace sliceprobe
