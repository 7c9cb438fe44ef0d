#include "probe/shim/call.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/file.hpp"
#include "base/process.hpp"
#include "base/waiting.hpp"
#include "base/write.hpp"

namespace sliceprobe {
namespace {

// The shell takes a report for whole only with this line after it.
constexpr std::string_view end_mark = "#end\n";

ShimCall shim_call_of(const std::vector<std::string>& words) {
    using Role = ShimCall::Role;
    if (words.size() != 9) throw Error("'probe shim' is for the shims alone");
    const Place place{"the runner's arguments"};
    return {
        .role = parse_choice<Role>(
            words[1], {{"system", Role::system}, {"monitor", Role::monitor}, {"status", Role::watch}}, place),
        .remotes = {words[2]},
        .driver = words[3],
        .patience = static_cast<unsigned>(parse_unsigned(words[4], place, 3600)),
        .stock_active = !words[5].empty(),
        .hypervisor = words[6],
        .host_id = parse_unsigned(words[7], place),
        .host_name = words[8]};
}

int print_section(const ShimCall& call, int answer) {
    ::dup2(answer, STDOUT_FILENO);
    ::dup2(answer, STDERR_FILENO);
    const std::string stock = without_replaced_lines(read_named_file("-", 16 * mebibyte).text);
    const bool system = call.role == ShimCall::Role::system;
    print((system ? report_system(call) : report_monitor(call)).append(stock).append(end_mark));
    return 0;
}

// A read that hangs in the kernel cannot be killed, and the runner has no timeout. So a child does the
// reading, and only this process holds the runner's pipe.
int supervise(const ShimCall& call) {
    constexpr int timed_out = 124;
    Pipe pipe;
    const pid_t worker = start_process("probe", [&] { return print_section(call, pipe.write.get()); });
    pipe.write = Descriptor();

    // It gives up after nine tenths of the shell's patience, so that the shell need not kill it.
    pollfd answer{pipe.read.get(), POLLIN, 0};
    if (::poll(&answer, 1, static_cast<int>(call.patience) * 900) <= 0) {
        ::kill(worker, SIGKILL);
        return timed_out;
    }
    File said{"worker process", {}};
    read_to_end(pipe.read.get(), said, 64 * mebibyte);
    const int status = wait_for_exit(worker);
    print(said.text);
    return status;
}

}  // namespace

std::string without_replaced_lines(std::string_view stock) {
    constexpr std::array replaced{"TOTALCPU", "TOTALMEMORY", "CORE",      "MEMORY_NODE",
                                  "HUGEPAGE", "USEDMEMORY",  "FREEMEMORY"};
    std::string kept;
    bool in_replaced_vector = false;
    while (!stock.empty()) {
        const auto line = trim(take_line(stock));
        auto value = line;
        const auto name = trim(take_until(value, '='));
        if (in_replaced_vector || std::ranges::count(replaced, name) != 0) {
            in_replaced_vector = (in_replaced_vector || trim(value).starts_with('[')) && !line.ends_with(']');
        } else if (!line.empty()) {
            kept.append(line).push_back('\n');
        }
    }
    return kept;
}

int run_shim(const std::vector<std::string>& arguments) {
    std::signal(SIGCHLD, SIG_DFL);
    const ShimCall call = shim_call_of(arguments);
    if (call.role != ShimCall::Role::watch) return supervise(call);
    watch(call);
    return 0;
}

}  // namespace sliceprobe
