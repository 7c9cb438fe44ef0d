#include "slicectl/fleet/onehost.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/waiting.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t host_list_limit = 256 * mebibyte;

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

// Ruby can print a warning of its own before the document.
File list_from(const std::vector<std::string>& words, std::chrono::milliseconds timeout, std::size_t limit) {
    File list = run_program(words, timeout, limit);
    if (const auto start = list.text.find("\n<");
        !trim(list.text).starts_with('<') && start != std::string::npos)
        list.text.erase(0, start + 1);
    return list;
}

// Two runs at once only do the same work twice. So a run goes on without the lock if the user's private
// folder is missing or full.
Descriptor lock_named(const char* name, std::chrono::milliseconds patience) {
    const auto folder = private_folder();
    if (!folder) return Descriptor();
    std::error_code absent;
    const std::string program = std::filesystem::canonical(find_program("onehost").value_or(""), absent);
    const auto path =
        fmt::format("{}/{}-{}.lock", *folder, name, digest_of(program + '\n' + variable("ONE_XMLRPC")));
    if (!Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)))
        return Descriptor();
    return lock_for("sync or install", path, patience);
}

}  // namespace

Remotes remotes_of(const CommandLine& line, bool must_exist) {
    const auto location = variable("ONE_LOCATION");
    const auto path =
        line.value("remotes").value_or(location.empty() ? "/var/lib/one/remotes" : location + "/var/remotes");
    if ((line.has("remotes") || must_exist) && !is_folder(path + "/im"))
        throw Error({path}, "not a remotes tree: it has no im/ folder");
    return {std::filesystem::absolute(path)};
}

Onehost::Onehost(const CommandLine& line) : timeout(parse_timeout(line.value("timeout").value_or("60"))) {}

HostList Onehost::list() const {
    return parse_host_list(list_from({"onehost", "list", "-x"}, timeout, host_list_limit));
}

// Only the extended list has each VM's NUMA nodes and all its attributes.
std::vector<OnedVm> Onehost::vms() const {
    return parse_vm_list(list_from({"onevm", "list", "-x", "--extended"}, timeout, 4 * host_list_limit));
}

std::vector<OnedCluster> Onehost::clusters() const {
    return parse_cluster_list(list_from({"onecluster", "list", "-x"}, timeout, host_list_limit));
}

std::vector<OnedZone> Onehost::zones() const {
    if (!find_program("onezone")) return {};
    return parse_zone_list(list_from({"onezone", "list", "-x"}, timeout, host_list_limit));
}

Descriptor Onehost::lock() const {
    return lock_named("sync", timeout);
}

std::optional<Descriptor> Onehost::lock_for_chores() {
    try {
        return lock_named("chores", {});
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace sliceprobe
