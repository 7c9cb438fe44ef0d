#include <fmt/format.h>

#include "base/quoting.hpp"
#include "base/replace_file.hpp"
#include "base/trace.hpp"
#include "base/waiting.hpp"
#include "parsers/cgroup/tree.hpp"
#include "parsers/host.hpp"
#include "parsers/kernel/hardware.hpp"
#include "parsers/kernel/meminfo.hpp"
#include "parsers/kernel/topology.hpp"
#include "parsers/libvirt/domain.hpp"
#include "parsers/opennebula/notes.hpp"
#include "probe/commands.hpp"
#include "probe/starts.hpp"

namespace sliceprobe {
namespace {

constexpr std::array admit_options{
    OptionSpec{"starts", "DIR", "for admit: count the VMs that were just admitted, and note this one there"},
    OptionSpec{"hook", "FILE", "for admit: judge as libvirt's hook does, and note a refusal there"},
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
                         .starting = std::move(starting)};
    const CgroupPath& path = facts.host.slice.path;
    const CgroupPath usual = CgroupPath::from_name(settings.slice, {});
    std::erase_if(facts.starting,
                  [&](const Domain& other) { return !path.holds(other.partition.value_or(usual)); });
    source.settle([&] {
        const CgroupTree tree = read_cgroup_tree(source);
        facts.default_page_size = read_default_page_size(source);
        facts.promises = read_page_promises(source, facts.host.topology);
        facts.movable = read_movable_memory(source, facts.host.topology);
        for (auto& other : facts.starting) other.pci_windows = read_pci_windows(source, other.pci_devices);
        facts.cpusets_on_v1 = tree.cpuset && !tree.cpuset->is_v2();
    });
    return facts;
}

// A VM whose files this user cannot read may be larger than it seems. So no other VM is admitted beside it.
void refuse_to_guess(const AdmissionFacts& facts) {
    const auto hidden = std::ranges::find_if(facts.host.vms, &Vm::is_hidden);
    if (hidden == facts.host.vms.end()) return;
    throw Error(
        fmt::format("the size of {} is unknown, since this user cannot read its files; run it as root",
                    printable(hidden->name)));
}

// A refusal strands a VM, or leaves one down that was running. So the hook leaves the sum of OpenNebula's VMs
// to oned, which may overcommit on purpose. Where a typo may hide the administrator's choice, it does so too.
Rigour rigour_of_hook(const Domain& domain, const Settings& settings, const std::vector<Domain>& ended) {
    const auto before = std::ranges::find(ended, domain.name, &Domain::name);
    if (before != ended.end() && has_not_grown(domain, *before)) return Rigour::can_start;
    const bool leaves_the_sum =
        settings.overcommit.value_or(opennebulas_id(domain.name) || !settings.fault.empty());
    return leaves_the_sum ? Rigour::kills_nobody : Rigour::all_fit;
}

// The hook must go on past a mistyped `slice`, as it does past any other mistake in its settings.
void fall_back_to_the_usual_slice(Settings& settings, const FileSource& source) {
    const CgroupPath path = CgroupPath::from_name(settings.slice, {});
    if (path.unit() == default_vm_slice || read_cgroup_tree(source).has(source, path)) return;
    settings.fault =
        fmt::format("slice '{}' does not exist", std::exchange(settings.slice, default_vm_slice));
}

struct Verdict {
    std::string refusal;
    std::string overbooking;  ///< Why the test of the sum would have refused a VM that is admitted.
};

Verdict judge(const Domain& domain, const std::vector<Domain>& starting, Rigour rigour, bool is_hook,
              const Settings& settings, const FileSource& source) {
    // A slice below the VMs' own has to fit in that one too.
    std::vector<std::string> slices{slice_of(domain, settings, source)};
    const CgroupPath usual = CgroupPath::from_name(settings.slice, {});
    if (const CgroupPath named = CgroupPath::from_name(slices.front(), {});
        usual.holds(named) && usual != named)
        slices.push_back(settings.slice);
    Verdict verdict;
    for (const auto& slice : slices) {
        const AdmissionFacts facts = read_admission_facts(slice, starting, settings, source);
        if (const auto reason = refusal(domain, facts, rigour))
            return {fmt::format("does not fit in {}: {}", slice, *reason)};
        if (rigour == Rigour::all_fit) {
            refuse_to_guess(facts);
        } else if (is_hook && verdict.overbooking.empty()) {
            verdict.overbooking = refusal(domain, facts, Rigour::all_fit).value_or("");
        }
    }
    return verdict;
}

// Every user may read the note, so that the fleet's report can carry it. A failed write changes no verdict.
void note_verdict(const std::string& path, const std::string& vm, const Verdict& verdict) {
    constexpr std::size_t most_refusals = 64;
    HookRecord record = read_note<HookRecord>(path).value_or(HookRecord{});
    const auto earlier = std::erase_if(record.refusals, [&](const Refusal& each) { return each.vm == vm; });
    if (earlier == 0 && verdict.refusal.empty() && verdict.overbooking.empty()) return;
    record.overbooked += verdict.overbooking.empty() ? 0 : 1;
    if (!verdict.refusal.empty()) {
        ++record.refused;
        if (record.refusals.size() >= most_refusals) record.refusals.erase(record.refusals.begin());
        record.refusals.push_back({vm, verdict.refusal, seconds_now()});
    }
    try {
        replace_file(path, note_text(record) + '\n', 0644);
    } catch (const Error& error) {
        trace("{}", error.what());
    }
}

Outcome run_admit(const Settings& given, const RunOptions& options, const FileSource& source) {
    const File xml = read_named_file("-", domain_xml_limit);
    Domain domain = parse_domain(xml);
    source.settle([&] { domain.pci_windows = read_pci_windows(source, domain.pci_devices); });
    // The notes are read before the VMs, so a VM that starts in between is in one or the other.
    const auto starts = options["starts"].empty() ? std::nullopt : std::optional<Starts>(options["starts"]);
    const auto starting = starts ? starts->read() : std::vector<Domain>{};

    const bool is_hook = !options["hook"].empty();
    Settings settings = given;
    Rigour rigour = settings.overcommit.value_or(false) ? Rigour::can_start : Rigour::all_fit;
    if (is_hook) {
        fall_back_to_the_usual_slice(settings, source);
        rigour = rigour_of_hook(domain, settings, starts ? starts->read_ended() : std::vector<Domain>{});
    }
    const Verdict verdict = judge(domain, starting, rigour, is_hook, settings, source);
    constexpr std::array tests{"its pins and hugepages", "what it cannot do without",
                               "the sum of all guests"};
    trace("{} has {}, and is held to {}, beside {} that are starting: {}", domain.name,
          human(size_of(domain.memory)), tests.at(static_cast<std::size_t>(rigour)), starting.size(),
          verdict.refusal.empty() ? "it fits" : verdict.refusal);
    if (is_hook) note_verdict(options["hook"], domain.name, verdict);
    if (!verdict.refusal.empty())
        return {printable(fmt::format("{} {}", domain.name, verdict.refusal)) + '\n', 1};
    if (starts) starts->add(domain.name, xml);

    std::string remarks;
    if (!verdict.overbooking.empty())
        remarks +=
            printable(fmt::format("{} overbooks the host: {}", domain.name, verdict.overbooking)) + '\n';
    if (!settings.fault.empty())
        remarks +=
            printable(fmt::format("{} was judged without a setting: {}", domain.name, settings.fault)) + '\n';
    return {remarks};
}

}  // namespace

const Command admit_command{"admit", "say whether the domain on standard input fits", "", admit_options,
                            run_admit};

}  // namespace sliceprobe
