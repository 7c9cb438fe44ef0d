#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>

#include "base/error.hpp"
#include "model/capacity/taking.hpp"
#include "model/partition/cores.hpp"
#include "model/partition/plan.hpp"

namespace sliceprobe {
namespace {

// In proportion to the slice's cores, with the largest remainders rounded up.
std::vector<NodePages> spread_pages(const Topology& topology, const CpuSet& cpus, Bytes page_size,
                                    std::uint64_t pages) {
    CoresByNode weights;
    std::size_t cores = 0;
    for (const auto& node : topology.nodes) {
        const auto count = static_cast<std::size_t>(std::ranges::count_if(
            node.cores, [&](const Core& core) { return cpus.contains(core.cpus.lowest()); }));
        if (count == 0) continue;
        const auto near = nearest_first(topology, node.id);
        const auto home = std::ranges::find_if(
            near, [](const Node* other) { return other->memory > Bytes{} && !other->cores.empty(); });
        weights[home == near.end() ? node.id : (*home)->id] += count;
        cores += count;
    }
    std::vector<NodePages> parts;
    if (cores == 0) return parts;
    std::uint64_t left = pages;
    for (const auto& [node, weight] : weights) {
        parts.push_back({node, page_size, pages * weight / cores});
        left -= parts.back().pages;
    }
    std::ranges::stable_sort(parts, std::greater{},
                             [&](const NodePages& part) { return pages * weights[part.node] % cores; });
    for (std::size_t i = 0; i < std::min<std::size_t>(left, parts.size()); ++i) ++parts[i].pages;
    std::ranges::sort(parts, {}, &NodePages::node);
    std::erase_if(parts, [](const NodePages& part) { return part.pages == 0; });
    return parts;
}

// The pages that a pool would have without any layout. Where a layout has set the pool, the record has that
// number, unless the layout also gave the VMs pages of this size. Then only the journal has it, until a boot.
std::uint64_t own_pages(const Host& host, const std::vector<NodePages>& earlier, unsigned node,
                        const HugepagePool& pool) {
    const bool touched = host.applied && host.applied->pages(node, pool.page_size) != 0;
    const Portion* vms = touched ? host.applied->find(default_vm_slice) : nullptr;
    if (vms != nullptr && std::ranges::count(vms->hugepages, pool.page_size, &NodePages::page_size) == 0)
        return pages_in(host.applied->host_pages, node, pool.page_size);
    for (const auto& entry : earlier) {
        if (entry.node == node && entry.page_size == pool.page_size) return entry.pages;
    }
    return touched ? 0 : pool.pages;
}

void plan_pages(const Layout& layout, const std::vector<SliceNeeds>& needs, const Host& host,
                const std::vector<NodePages>& earlier, Plan& plan) {
    std::set<Bytes> sizes;
    for (const auto& node : host.topology.nodes) {
        for (const auto& pool : node.pools) sizes.insert(pool.page_size);
    }
    const bool sizes_are_known = !sizes.empty();
    for (std::size_t i = 0; i < needs.size(); ++i) {
        Portion& slice = plan.target.slices[i];
        for (const auto& [size, pages] : needs[i].hugepages) {
            if (sizes_are_known && !sizes.contains(size)) {
                std::vector<std::string> names;
                std::ranges::transform(sizes, std::back_inserter(names), human);
                throw Error({layout.file, needs[i].line, needs[i].name},
                            fmt::format("asks for pages of {}, but the host has pages of {}", human(size),
                                        fmt::join(names, ", ")));
            }
            if (sizes.insert(size).second)
                plan.warnings.push_back(fmt::format("The host shows no pool for pages of {}.", human(size)));
            std::ranges::move(spread_pages(host.topology, slice.cpus, size, pages),
                              std::back_inserter(slice.hugepages));
        }
    }
    for (const auto& node : host.topology.nodes) {
        Bytes on_node;
        for (const Bytes size : sizes) {
            const auto pool = std::ranges::find(node.pools, size, &HugepagePool::page_size);
            // Unless the layout gives the VMs a number, they keep the pages that the host has.
            const auto own = pool == node.pools.end() || needs.back().hugepages.contains(size)
                                 ? 0
                                 : own_pages(host, earlier, node.id, *pool);
            if (own != 0) plan.target.host_pages.push_back({node.id, size, own});
            const NodePages wanted{node.id, size, std::max(own, plan.target.pages(node.id, size))};
            if (pool != node.pools.end() || wanted.pages != 0) plan.pools.push_back(wanted);
            on_node += wanted.size();
        }
        if (on_node > Bytes{} && on_node >= node.memory) {
            throw Error({layout.file}, fmt::format("asks for {} of hugepages on node {}, which has {}",
                                                   human(on_node), node.id, human(node.memory)));
        }
    }
}

// What to keep from the VMs for the slices that the layout does not limit. A recorded share stays for as long
// as it is enough, so that the plan does not move with the slice's use. At boot the slices are still empty.
std::map<std::string, Bytes> memory_shares(const std::vector<SliceNeeds>& needs, const Facts& facts,
                                           bool follows_record, const Plan& plan) {
    const auto& applied = facts.host.applied;
    if (follows_record && applied) return applied->memory_shares;
    std::map<std::string, Bytes> shares;
    const auto share_of = [&](const std::string& name, Bytes least) {
        const Group group = without_limit(facts, name);
        const bool is_enough = applied && applied->memory_shares.contains(name) &&
                               applied->memory_shares.at(name) >= group.held();
        return is_enough ? applied->memory_shares.at(name) : std::max(least, taken_by(group, facts.host));
    };
    for (const auto& slice : needs) {
        // Where the layout sets the VMs' limit, a guessed share must not get that limit refused.
        if (!slice.memory && !needs.back().memory && slice.name != "init.scope" &&
            slice.name != default_vm_slice)
            shares[slice.name] = share_of(slice.name, usual_memory(slice.name, plan.target.memory));
    }
    for (const auto& outsider : plan.outsiders)
        shares[outsider.top_name()] =
            limit_taken_by(outsider, facts.host).value_or(share_of(outsider.top_name(), {}));
    std::erase_if(shares, [](const auto& entry) { return entry.second == Bytes{}; });
    return shares;
}

// The shares of the layout's own slices are guesses. Where little memory is left, as beside large pools, they
// shrink to half of it. None shrinks below what its slice holds.
void fit_shares(Bytes room, const Facts& facts, Plan& plan) {
    Bytes guessed;
    for (const auto& [name, size] : plan.target.memory_shares) {
        if (plan.target.find(name) == nullptr) {
            room = room - size;
        } else {
            guessed += size;
        }
    }
    if (guessed * 2 <= room) return;
    for (auto& [name, size] : plan.target.memory_shares) {
        if (plan.target.find(name) == nullptr) continue;
        const Bytes part =
            Bytes{scaled(size.count, room.count, (guessed * 2).count)}.rounded_down_to(one_mib);
        size = std::max({part, one_mib, std::min(size, taken_by(without_limit(facts, name), facts.host))});
    }
}

std::string label_of_share(const std::string& name, const Plan& plan) {
    return name + (plan.target.find(name) == nullptr ? ", not in the layout" : ", which has no limit");
}

std::string shares_text(const std::map<std::string, Bytes>& shares) {
    std::vector<std::string> terms;
    terms.reserve(shares.size());
    for (const auto& [name, size] : shares) terms.push_back(fmt::format("{} for {}", human(size), name));
    return terms.empty() ? "" : fmt::format("; that includes {}", fmt::join(terms, ", "));
}

}  // namespace

Group without_limit(const Facts& facts, const std::string& slice) {
    const Group* found = facts.around.top_group(slice);
    Group group = found == nullptr ? Group{} : *found;
    group.own_memory_limit = group.own_memory_high = std::nullopt;
    return group;
}

Bytes usual_memory(const std::string& slice, Bytes host_memory) {
    const std::uint64_t mebibytes = host_memory.count / one_mib.count;
    const auto part_of_host = [&](std::uint64_t part, std::uint64_t least, std::uint64_t most) {
        const auto size =
            std::min(std::clamp(mebibytes / part / 256 * 256, least, most), mebibytes * 4 / part);
        return one_mib * std::max<std::uint64_t>(1, size);
    };
    if (slice == "system.slice") return part_of_host(16, 1024, 8192);
    // OpenNebula's backups run in user.slice, and restic's memory grows with the repository.
    const Bytes small = part_of_host(64, 512, 2048);
    return slice == "user.slice" ? std::max(small, part_of_host(16, 0, 12288)) : small;
}

void plan_memory(const Layout& layout, const std::vector<SliceNeeds>& needs, const Facts& facts,
                 const Circumstances& circumstances, Plan& plan) {
    const Topology& topology = facts.host.topology;
    const Bytes memory = plan.target.memory;
    plan_pages(layout, needs, facts.host, circumstances.earlier_pools, plan);
    Portion& vms = plan.target.slices.back();
    const bool charged = facts.host.slice.hugepages_charged;

    Bytes there;
    NodeSet nodes;
    for (const auto& node : topology.nodes) {
        if (node.cores.empty() || node.memory == Bytes{}) continue;
        there += node.memory;
        nodes.insert(node.id);
    }
    there = std::min(there, topology.memory) + memory - topology.memory;
    if (std::ranges::any_of(topology.nodes, &Node::is_memory_only)) vms.mems = nodes;
    plan.terms.push_back({' ', "nodes with CPUs", there});

    Bytes asked;
    const auto subtract = [&](const std::string& what, Bytes size) {
        if (size > Bytes{}) plan.terms.push_back({'-', what, size});
        asked += size;
    };
    const Bytes usual = usual_kernel_memory({.memory = memory}, there).rounded_up_to(one_mib);
    if (layout.kernel_memory) plan.target.kernel_memory = layout.kernel_memory->of(memory);
    subtract("kernel", plan.target.kernel_memory.value_or(usual));
    Bytes pages;
    for (const auto& pool : plan.pools) pages += nodes.contains(pool.node) ? pool.size() : Bytes{};
    Bytes pages_of_vms = pages;
    for (std::size_t i = 0; i + 1 < needs.size(); ++i) {
        Portion& slice = plan.target.slices[i];
        pages_of_vms = pages_of_vms - size_of(slice.hugepages);
        if (needs[i].memory) {
            subtract(slice.name, needs[i].memory->of(memory));
            slice.memory_max = needs[i].memory->of(memory) + (charged ? size_of(slice.hugepages) : Bytes{});
        } else if (slice.name != "init.scope") {
            plan.warnings.push_back(slice.name +
                                    " has no memory limit, so it can take memory that VMs were promised.");
        }
    }
    auto& shares = plan.target.memory_shares =
        memory_shares(needs, facts, circumstances.follows_record(), plan);
    if (!circumstances.follows_record()) fit_shares(there - asked - pages, facts, plan);
    for (const auto& [name, size] : shares) subtract(label_of_share(name, plan), size);
    subtract("hugepages", pages);

    const Bytes left = (there - asked).rounded_down_to(Bytes{4096});
    const Bytes limit = needs.back().memory ? needs.back().memory->of(memory) : left;
    if (left < std::max(limit, one_mib)) {
        throw Error(
            {layout.file},
            fmt::format("the kernel, the slices and the hugepages ask for {}{}, but the host has {}{}",
                        human(needs.back().memory ? asked + limit : asked),
                        needs.back().memory ? "" : ", and the VMs need some", human(there),
                        shares_text(shares)));
    }
    subtract("given to no slice", left - limit);
    if (charged && pages_of_vms > Bytes{})
        plan.terms.push_back({'+', "the VMs' hugepages, which this kernel charges", pages_of_vms});
    vms.memory_max = limit + (charged ? pages_of_vms : Bytes{});
    plan.terms.push_back({'=', vms.name, *vms.memory_max});
}

}  // namespace sliceprobe
