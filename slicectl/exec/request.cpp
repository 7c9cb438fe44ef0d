#include "slicectl/exec/request.hpp"

#include <fmt/format.h>

#include "base/id_list.hpp"
#include "slicectl/exec/pool_file.hpp"

namespace sliceprobe {
namespace {

void refuse_lone_options(const CommandLine& line) {
    for (const auto& [option, needed] :
         {std::pair{"quota", "slice"}, {"root", "dry-run"}, {"pool", "pools"}, {"pools", "pool"}}) {
        if (line.has(option) && !line.has(needed))
            throw Error(fmt::format("--{} needs --{}", option, needed));
    }
    if (line.has("pool") || (line.has("slice") && line.has("count"))) return;
    if (line.has("count")) throw Error("--count needs --slice or --pool");
    for (const char* option : {"threads", "node"}) {
        if (line.has(option)) throw Error(fmt::format("--{} needs --pool, or --slice and --count", option));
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

}  // namespace

ExecRequest parse_exec_request(const CommandLine& line) {
    refuse_lone_options(line);
    ExecRequest request{.initial = list_option(line, "initial"),
                        .final = list_option(line, "final"),
                        .slice = line.value("slice"),
                        .quota = quota_option(line),
                        .pool = line.value("pool").value_or(""),
                        .from_pool = request_of(line),
                        .vm_slice = line.value("vm-slice")};
    if (const auto path = line.value("pools")) request.pools = read_pools_file(*path);
    return request;
}

}  // namespace sliceprobe
