#include "model/facts/domains.hpp"

#include <set>

#include "model/capacity/admission.hpp"
#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

bool is_in_the_slice(const Definition& domain, const Facts& facts) {
    return facts.host.slice.path.holds(
        domain.partition.value_or(CgroupPath().child(std::string(default_vm_slice))));
}

std::string slice_of_domain(const Definition& domain) {
    return domain.partition ? domain.partition->ancestor(1).name() : std::string(default_vm_slice);
}

const CpuSet& cpus_open_to(const Definition& domain, const Facts& facts) {
    if (is_in_the_slice(domain, facts)) return facts.capacity.allowed;
    const Group* group = facts.around.top_group(slice_of_domain(domain));
    return group == nullptr ? facts.host.topology.online : group->cpus;
}

// What the kernel shows of a running VM, which needs no privileges.
Definition as_the_kernel_has(const Vm& vm) {
    std::map<unsigned, CpuSet> by_vcpu;
    for (const auto& vcpu : vm.vcpus) by_vcpu[vcpu.index] = vm.affinity_of(vcpu).asked;
    Definition domain{vm.name, Definition::Kind::running, vm.cgroup,
                      pins_of_vcpus(by_vcpu, DomainPin::Of::vcpu)};
    for (const auto& [thread, cpus] : vm.helper_pins)
        domain.pins.push_back(
            {thread == "emulator" ? DomainPin::Of::emulator : DomainPin::Of::iothread, thread, cpus});
    return domain;
}

// A domain that is defined and runs comes twice, since its pins may have been changed for one of the two.
template <class Action>
void for_each_domain(const Facts& facts, Action action) {
    std::ranges::for_each(facts.around.definitions.domains, action);
    for (const auto& vm : facts.around.vms) action(as_the_kernel_has(vm));
}

// The CPUs that the emulator's pin has beyond those of the vCPUs. For any other pin, all of its CPUs.
CpuSet cpus_to_itself(const DomainPin& pin, const Definition& domain) {
    if (pin.of != DomainPin::Of::emulator) return pin.cpus;
    CpuSet own = pin.cpus;
    for (const auto& other : domain.pins) own = other.of == DomainPin::Of::vcpu ? own - other.cpus : own;
    return own.empty() ? pin.cpus : own;
}

// Whether the pin has yet to take effect. `pin-differs` judges the threads that run.
bool is_for_later(const DomainPin& pin, const Definition& domain) {
    return domain.kind != Definition::Kind::running || pin.of == DomainPin::Of::unplugged_vcpu;
}

bool crowds_a_vcpu(const DomainPin& pin, const Definition& domain, const CpuSet& allowed) {
    return !(pin.cpus & allowed).empty() && (cpus_to_itself(pin, domain) & allowed).empty();
}

std::string pin_text(const DomainPin& pin) {
    return fmt::format("its {} pinned to CPU {}", pin.threads, pin.cpus.ranges());
}

void add_lost_pins(const Facts& before, const Facts& after, std::vector<Harm>& harms) {
    for (const auto& domain : before.around.definitions.domains) {
        std::vector<std::string> lost;
        for (const auto& pin : domain.pins) {
            if (!(pin.cpus & cpus_open_to(domain, before)).empty() &&
                (pin.cpus & cpus_open_to(domain, after)).empty())
                lost.push_back(pin_text(pin));
        }
        if (lost.empty()) continue;
        harms.push_back(
            {Harm::Kind::takes, fmt::format("{} has {}, which {} would lose; {}", domain.name,
                                            first_few(lost, " and "), slice_of_domain(domain),
                                            domain.kind == Definition::Kind::running
                                                ? "that vCPU could not be plugged in, so move the VM first"
                                                : "change its definition first, or undefine it")});
    }
}

AdmissionFacts without_vms(const Facts& facts) {
    AdmissionFacts empty{.host = facts.host,
                         .overhead = facts.policy.overhead,
                         .default_page_size = facts.around.definitions.default_page_size};
    empty.host.vms.clear();
    for (auto& node : empty.host.topology.nodes) {
        for (auto& pool : node.pools)
            pool.free = pool.pages -
                        std::min(pool.pages, pages_in(facts.host.pages_outside, node.id, pool.page_size));
    }
    return empty;
}

/// Asks what the hook would say on the empty host, before and after.
struct StartRehearsal {
    AdmissionFacts before;
    AdmissionFacts after;

    // `others` is what further QEMUs take, where one domain stands for several.
    std::optional<Harm> harm_to(const Domain& domain, Bytes others = {}) {
        before.host.unreclaimable = after.host.unreclaimable = others;
        for (const Rigour rigour : {Rigour::can_start, Rigour::all_fit}) {
            if (const auto reason = refusal(domain, after, rigour);
                reason && !refusal(domain, before, rigour)) {
                return Harm{rigour == Rigour::can_start ? Harm::Kind::takes : Harm::Kind::promised,
                            fmt::format("{} could no longer start: {}", domain.name, *reason)};
            }
        }
        return std::nullopt;
    }
};

void add_lack_of_memory(const Facts& before, const Facts& after, std::vector<Harm>& harms) {
    StartRehearsal rehearsal{without_vms(before), without_vms(after)};
    Domain at_boot{.vcpus = 0};
    std::vector<std::string> names;
    for (const auto& each : before.around.definitions.domains) {
        if (each.kind == Definition::Kind::running || !is_in_the_slice(each, before)) continue;
        if (auto harm = rehearsal.harm_to({.name = each.name,
                                           .memory = each.memory,
                                           .vcpus = each.vcpus,
                                           .node_lists = each.node_lists})) {
            harms.push_back(std::move(*harm));
        } else if (each.kind == Definition::Kind::autostart) {
            names.push_back(each.name);
            at_boot.vcpus += each.vcpus;
            std::ranges::copy(each.memory, std::back_inserter(at_boot.memory));
        }
    }
    if (names.size() < 2) return;
    at_boot.name = fmt::format("the set of autostart domains ({})", first_few(names));
    if (auto harm = rehearsal.harm_to(at_boot, before.policy.overhead.fixed(0) * (names.size() - 1)))
        harms.push_back(std::move(*harm));
}

}  // namespace

std::vector<Harm> harm_to_domains(const Facts& before, const Facts& after) {
    std::vector<Harm> harms;
    if (before.around.definitions.domains.empty()) return harms;
    add_lost_pins(before, after, harms);
    add_lack_of_memory(before, after, harms);
    return harms;
}

std::vector<std::string> pins_trimmed_by(const Facts& before, const Facts& after) {
    std::set<std::string> sentences;
    for_each_domain(before, [&](const Definition& domain) {
        const CpuSet& had = cpus_open_to(domain, before);
        const CpuSet& has = cpus_open_to(domain, after);
        std::vector<std::string> trimmed;
        for (const auto& pin : domain.pins) {
            // A thread that may run on every CPU of the slice is not pinned.
            if (pin.cpus.includes(had)) continue;
            const CpuSet left = pin.cpus & has;
            if (left.empty() || has.includes(pin.cpus & had)) continue;
            trimmed.push_back(fmt::format("{}, and keeps only CPU {} for it", pin_text(pin), left.ranges()));
        }
        if (!trimmed.empty())
            sentences.insert(fmt::format("{} has {}.", domain.name, fmt::join(trimmed, "; ")));
    });
    return {sentences.begin(), sentences.end()};
}

PinnedCpus cpus_pinned_by_domains(const Facts& facts) {
    const CpuSet& allowed = facts.capacity.allowed;
    std::map<unsigned, const CpuSet*> cores;
    for (const auto& node : facts.host.topology.nodes) {
        for (const auto& core : node.cores) {
            for (const unsigned cpu : core.cpus) cores[cpu] = &core.cpus;
        }
    }
    std::vector<unsigned> listed;
    std::vector<unsigned> vital;
    for_each_domain(facts, [&](const Definition& domain) {
        for (const auto& pin : domain.pins) {
            if (!is_in_the_slice(domain, facts) || pin.cpus.includes(allowed)) continue;
            std::ranges::copy(pin.cpus & allowed, std::back_inserter(listed));
            const CpuSet own = cpus_to_itself(pin, domain) & allowed;
            if (!own.empty() && cores.contains(own.lowest()) && (own - *cores.at(own.lowest())).empty())
                std::ranges::copy(own, std::back_inserter(vital));
        }
    });
    return {facts.pinned_cpus() | CpuSet(std::move(listed)),
            facts.pinned_in_oned() | CpuSet(std::move(vital))};
}

std::map<std::string, std::set<std::string>> pins_outside_slices(const Facts& facts) {
    std::map<std::string, std::set<std::string>> by_domain;
    for_each_domain(facts, [&](const Definition& domain) {
        const CpuSet& allowed = cpus_open_to(domain, facts);
        for (const auto& pin : domain.pins) {
            if ((pin.cpus & allowed).empty() && is_for_later(pin, domain)) {
                by_domain[domain.name].insert(
                    fmt::format("{}, which {} lacks", pin_text(pin), slice_of_domain(domain)));
            } else if (crowds_a_vcpu(pin, domain, allowed)) {
                by_domain[domain.name].insert(
                    fmt::format("{}, of which {} has only CPU {}, where a vCPU is pinned", pin_text(pin),
                                slice_of_domain(domain), (pin.cpus & allowed).ranges()));
            }
        }
    });
    return by_domain;
}

}  // namespace sliceprobe
