#include "slicectl/exec/placement.hpp"

#include <fmt/format.h>

#include "base/id_list.hpp"
#include "parsers/host.hpp"
#include "parsers/kernel/topology.hpp"
#include "slicectl/exec/claims.hpp"
#include "slicectl/exec/pool_file.hpp"

namespace sliceprobe {
namespace {

void refuse_lone_options(const CommandLine& line) {
    for (const auto& [option, needed] : {std::pair{"quota", "slice"},
                                         {"root", "dry-run"},
                                         {"pool", "pools"},
                                         {"pools", "pool"},
                                         {"count", "pool"},
                                         {"threads", "pool"},
                                         {"node", "pool"}}) {
        if (line.has(option) && !line.has(needed))
            throw Error(fmt::format("--{} needs --{}", option, needed));
    }
}

std::optional<CpuSet> list_option(const CommandLine& line, const std::string& name) {
    const auto text = line.value(name);
    if (!text) return std::nullopt;
    const std::string option = "--" + name;
    auto cpus = typed_list<CpuSet>(*text, {option});
    if (cpus.empty()) throw Error({option}, *text, "names no CPU");
    return cpus;
}

std::optional<std::uint64_t> quota_option(const CommandLine& line) {
    const auto text = line.value("quota");
    if (!text) return std::nullopt;
    const auto microseconds = parse_decimal(*text, 1'000'000, {"--quota"}).rounded_down;
    if (microseconds < 10'000 || microseconds > std::uint64_t{1'000'000} * CpuSet::max_id) {
        throw Error({"--quota"}, *text, "must be from 0.01 to 65535 CPUs");
    }
    return microseconds;
}

PoolRequest request_of(const CommandLine& line) {
    PoolRequest request;
    if (const auto text = line.value("count")) {
        request.count = parse_unsigned(*text, {"--count"}, CpuSet::max_id);
        if (request.count == 0) throw Error({"--count"}, *text, "must be at least 1");
    }
    if (const auto text = line.value("threads")) request.threads = parse_threads(*text, {"--threads"});
    if (const auto text = line.value("node"))
        request.node = parse_unsigned(*text, {"--node"}, NodeSet::max_id);
    return request;
}

void require_within(std::string_view what, const std::optional<CpuSet>& cpus,
                    const std::optional<CpuSet>& bounds, std::string_view bounds_name) {
    if (!cpus || !bounds) return;
    if (const CpuSet outside = *cpus - *bounds; !outside.empty()) {
        throw Error({what}, fmt::format("CPU {} is not among {} ({})", outside.ranges(), bounds_name,
                                        bounds->ranges()));
    }
}

void draw_from_pool(const CommandLine& line, const FileSource& source, const std::string& program,
                    Placement& placement) {
    const CpuPools pools = parse_pools(read_named_file(line.values("pools").front(), pools_size_limit));
    const CpuPool& pool = pools.named(line.values("pool").front());
    const bool exclusive = pool.type == PoolType::exclusive;
    // With no cgroups there is no slice of VMs to keep away from.
    const bool has_vm_slice = exclusive && !read_cgroup_tree(source).all().empty();
    const auto vm_slice = line.value("vm-slice").value_or(std::string(has_vm_slice ? default_vm_slice : "/"));
    const Host host = read_host(source, vm_slice);
    validate(pools, host.topology);
    keep_from_vms(pool, host.topology, allowed_cpus(host), vm_slice);

    const bool dry_run = line.has("dry-run");
    std::optional<Claims> claims;
    if (exclusive && (source.is_live() || line.has("claims"))) {
        claims.emplace(line.value("claims").value_or(default_claims_folder),
                       dry_run ? Claims::Access::read : Claims::Access::write);
    }
    const Grant grant =
        grant_from(pool, request_of(line), host.topology, claims ? claims->taken() : CpuSet{});
    require_within("--final", placement.final, grant.cpus, "the CPUs from the pool");
    require_within("pool " + pool.name, grant.cpus, placement.within, "the slice's CPUs");
    if (claims && !dry_run) claims->add({this_process(), pool.name, program, grant});
    placement.pool = pool.type;
    placement.pool_cpus = grant.cpus;
    if (!placement.final) placement.final = grant.cpus;
}

}  // namespace

Placement plan_placement(const CommandLine& line, const std::string& program) {
    refuse_lone_options(line);
    Placement placement{.initial = list_option(line, "initial"), .final = list_option(line, "final")};
    if (!line.has("slice") && !line.has("pool") && !line.has("root")) return placement;

    const auto source = open_root(line.value("root").value_or("/"));
    const CpuSet online = read_online_cpus(*source);
    require_within("--initial", placement.initial, online, "the online CPUs");
    require_within("--final", placement.final, online, "the online CPUs");
    if (const auto slice = line.value("slice")) {
        const Host host = read_host(*source, *slice);
        placement.group = plan_group(*source, host.slice, quota_option(line));
        placement.within = allowed_cpus(host);
        require_within("--final", placement.final, placement.within, "the CPUs of " + *slice);
    } else if (!source->is_live()) {
        placement.within = online;
    }
    if (line.has("pool")) draw_from_pool(line, *source, program, placement);
    return placement;
}

}  // namespace sliceprobe
