#include "slicectl/system/child.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <tuple>

#include "base/process.hpp"
#include "base/write.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

std::array<std::atomic<pid_t>, Child::most_at_once> running_groups;

void kill_groups_and_end(int signal) {
    for (const auto& group : running_groups) {
        if (const pid_t pid = group; pid > 0) ::kill(-pid, SIGKILL);
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

void replace_group(pid_t old_pid, pid_t new_pid) {
    for (auto& group : running_groups) {
        if (pid_t expected = old_pid; group.compare_exchange_strong(expected, new_pid)) return;
    }
}

}  // namespace

Child::Child(const std::vector<std::string>& words, std::string_view input, const Pipe& out,
             const Pipe& err) {
    std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the exit status would be lost.
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGPIPE}) {
        if (std::signal(signal, kill_groups_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
    }
    const auto argv = as_argv(words);
    Pipe failure;
    pid_ = start_process("slicectl", [&] {
        ::setpgid(0, 0);
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        ::dup2(out.write.get(), STDOUT_FILENO);
        ::dup2(err.write.get(), STDERR_FILENO);
        const int source =
            input.empty() ? ::open("/dev/null", O_RDONLY | O_CLOEXEC) : ::memfd_create("input", MFD_CLOEXEC);
        write_all(source, input, "a program's input");
        ::lseek(source, 0, SEEK_SET);
        ::dup2(source, STDIN_FILENO);
        ::execvp(argv.front(), argv.data());
        std::ignore = ::write(failure.write.get(), &errno, sizeof errno);
        return 127;
    });
    replace_group(0, pid_);
    failure.write = Descriptor();
    if (int error = 0; ::read(failure.read.get(), &error, sizeof error) > 0) {
        wait_for_exit(pid_);
        replace_group(pid_, 0);
        errno = error;
        fail_with_errno(words.front(), "run");
    }
}

Child::~Child() {
    if (!status_) {
        ::kill(-pid_, SIGKILL);
        wait_for_exit(pid_);
    }
    replace_group(pid_, 0);
}

std::optional<int> Child::status() {
    if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
    return status_;
}

}  // namespace sliceprobe
