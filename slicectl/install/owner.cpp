#include <fmt/format.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/process.hpp"
#include "slicectl/fleet/times.hpp"
#include "slicectl/install/installer.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

// The first owner other than root on the way to any file that the installer touches.
std::optional<struct stat> first_other_owner(const Remotes& remotes) {
    std::vector<std::filesystem::path> paths{remotes.ours(), remotes.settings()};
    for (const char* driver : Remotes::drivers) {
        const auto folder = fmt::format("{}/im/{}-probes.d/", remotes.path, driver);
        paths.emplace_back(folder + "vm/status");
        for (const char* probe : Remotes::replaced_probes) paths.emplace_back(folder + probe);
    }
    for (const auto& path : paths) {
        std::filesystem::path prefix;
        for (const auto& part : path) {
            prefix /= part;
            for (const auto look : {::lstat, ::stat}) {
                if (struct stat status{}; look(prefix.c_str(), &status) == 0 && status.st_uid != 0)
                    return status;
            }
        }
    }
    return std::nullopt;
}

// A static program cannot ask the name service itself.
void become_user(uid_t user, gid_t group) {
    std::string home = "/";
    try {
        const File entry = run_program({"getent", "passwd", std::to_string(user)}, times::for_getent);
        std::array<std::string_view, 6> fields;
        auto rest = entry.value();
        for (auto& field : fields) field = take_until(rest, ':');
        group = static_cast<gid_t>(parse_unsigned(fields[3], entry.place(), UINT32_MAX));
        home = fields[5];
    } catch (const Error&) {
        if (group == 0) group = user;
    }
    if (::setgroups(0, nullptr) != 0 || ::setgid(group) != 0 || ::setuid(user) != 0) {
        fail_with_errno(fmt::format("user {}", user), "switch to");
    }
    // OpenNebula's commands then find that user's credentials, and sync's lock is the timer's.
    ::setenv("HOME", home.c_str(), 1);
    ::unsetenv("XDG_STATE_HOME");
    for (const char* name : {"ONE_AUTH", "TMPDIR"}) {
        if (const char* path = std::getenv(name); path != nullptr && ::access(path, R_OK) != 0)
            ::unsetenv(name);
    }
}

}  // namespace

int as_owner_of(const Remotes& remotes, const std::function<void(const Remotes&)>& work) {
    const auto owner = ::geteuid() == 0 ? first_other_owner(remotes) : std::nullopt;
    if (!owner) {
        work(remotes);
        return 0;
    }
    std::signal(SIGCHLD, SIG_DFL);
    const pid_t parent = ::getpid();
    const pid_t child = start_process("slicectl", [&] {
        if (::chdir(remotes.path.c_str()) != 0) fail_with_errno(remotes.path, "open");
        become_user(owner->st_uid, owner->st_gid);
        if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent) return 2;
        work(is_folder(remotes.path) ? remotes : Remotes{"."});
        return 0;
    });
    const int status = wait_for_exit(child);
    if (status > 128)
        throw Error(fmt::format("the installer was killed by signal {}; run it again", status - 128));
    return status == 0 ? 0 : 2;
}

}  // namespace sliceprobe
