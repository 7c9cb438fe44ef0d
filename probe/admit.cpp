#include <fmt/format.h>

#include "base/quoting.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/host.hpp"
#include "parsers/kernel/kernel_memory.hpp"
#include "parsers/kernel/meminfo.hpp"
#include "parsers/kernel/pci_windows.hpp"
#include "parsers/kernel/topology.hpp"
#include "parsers/libvirt/domain.hpp"
#include "probe/commands.hpp"
#include "probe/starts.hpp"

namespace sliceprobe {
namespace {

constexpr std::array admit_options{
    OptionSpec{"starts", "DIR", "for admit: count the VMs that were just admitted, and note this one there"},
};

// systemd makes the slice that a domain names when its first VM starts. Until then its parent decides.
std::string slice_of(const Domain& domain, const Settings& settings, const FileSource& source) {
    if (!domain.partition) return settings.slice;
    CgroupPath path = *domain.partition;
    source.settle([&] {
        const CgroupTree tree = read_cgroup_tree(source);
        while (!tree.has(source, path) && path.unit() != default_vm_slice)
            path = path.ancestor(path.depth() - 1);
    });
    return path.name();
}

AdmissionFacts read_admission_facts(const std::string& slice, std::vector<Domain> starting,
                                    const Settings& settings, const FileSource& source) {
    AdmissionFacts facts{.host = read_host(source, slice, true),
                         .overhead = settings.policy.overhead,
                         .starting = std::move(starting),
                         .overcommit = settings.overcommit};
    const CgroupPath& path = facts.host.slice.path;
    const CgroupPath usual = CgroupPath::from_name(settings.slice, {});
    std::erase_if(facts.starting,
                  [&](const Domain& other) { return !path.holds(other.partition.value_or(usual)); });
    source.settle([&] {
        const CgroupTree tree = read_cgroup_tree(source);
        facts.default_page_size = std::max(
            Bytes{1024},
            find_meminfo(source.require("/proc/meminfo"), "Hugepagesize").value_or(Bytes{2 * mebibyte}));
        facts.promises = read_page_promises(source, facts.host.topology);
        facts.movable = read_movable_memory(source, facts.host.topology);
        for (auto& other : facts.starting) other.pci_windows = read_pci_windows(source, other.pci_devices);
        facts.cpusets_on_v1 = tree.cpuset && !tree.cpuset->is_v2();
        facts.unreclaimable = Controller(source, tree.memory, path).unreclaimable().value_or(Bytes{});
    });
    return facts;
}

// What is known of a hidden VM is enough to refuse by, but not to admit by.
void refuse_to_guess(const AdmissionFacts& facts) {
    const auto hidden = std::ranges::find_if(facts.host.vms, &Vm::is_hidden);
    if (hidden == facts.host.vms.end() || facts.overcommit) return;
    throw Error(
        fmt::format("the size of {} is unknown, since this user cannot read its files; run it as root",
                    printable(hidden->name)));
}

Outcome run_admit(const Settings& settings, const RunOptions& options, const FileSource& source) {
    const File xml = read_named_file("-", domain_xml_limit);
    Domain domain = parse_domain(xml);
    source.settle([&] { domain.pci_windows = read_pci_windows(source, domain.pci_devices); });
    // The notes are read before the VMs, so a VM that starts in between is in one or the other.
    const auto starts = options["starts"].empty() ? std::nullopt : std::optional<Starts>(options["starts"]);
    const auto starting = starts ? starts->read() : std::vector<Domain>{};

    // A slice below the VMs' own has to fit in that one too.
    std::vector<std::string> slices{slice_of(domain, settings, source)};
    const CgroupPath usual = CgroupPath::from_name(settings.slice, {});
    if (const CgroupPath named = CgroupPath::from_name(slices.front(), {});
        usual.holds(named) && usual != named)
        slices.push_back(settings.slice);
    for (const auto& slice : slices) {
        const AdmissionFacts facts = read_admission_facts(slice, starting, settings, source);
        if (const auto reason = refusal(domain, facts))
            return {printable(fmt::format("{} does not fit in {}: {}", domain.name, slice, *reason)) + '\n',
                    1};
        refuse_to_guess(facts);
    }
    if (starts) starts->add(domain.name, xml);
    return {};
}

}  // namespace

const Command admit_command{
    "admit", "say whether the domain on standard input fits", "", admit_options, run_admit, false};

}  // namespace sliceprobe
