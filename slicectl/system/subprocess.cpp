#include "slicectl/system/subprocess.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "slicectl/system/waiting.hpp"

namespace sliceprobe {
namespace {

/// A running program, which is killed unless it has been waited for.
class Child {
public:
    Child(const std::vector<std::string>& words, const Pipe& out, const Pipe& err) {
        std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the exit status would be lost.
        posix_spawn_file_actions_t actions;
        ::posix_spawn_file_actions_init(&actions);
        ::posix_spawn_file_actions_adddup2(&actions, out.write.get(), STDOUT_FILENO);
        ::posix_spawn_file_actions_adddup2(&actions, err.write.get(), STDERR_FILENO);
        ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        const int error =
            ::posix_spawnp(&pid_, words.front().c_str(), &actions, nullptr, as_argv(words).data(), environ);
        ::posix_spawn_file_actions_destroy(&actions);
        errno = error;
        if (error != 0) fail_with_errno(words.front(), "run");
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() {
        if (pid_ <= 0) return;
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }

    std::optional<int> wait(const Deadline& deadline) {
        int status = 0;
        if (!deadline.poll_until([&] { return ::waitpid(pid_, &status, WNOHANG) == pid_; }))
            return std::nullopt;
        pid_ = 0;
        return status;
    }

private:
    pid_t pid_ = 0;
};

}  // namespace

std::vector<char*> as_argv(const std::vector<std::string>& words) {
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (const auto& word : words) argv.push_back(const_cast<char*>(word.c_str()));
    argv.push_back(nullptr);
    return argv;
}

File run_program(const std::vector<std::string>& words, std::chrono::milliseconds timeout,
                 std::size_t limit) {
    const std::string name = words.size() > 1 ? words[0] + ' ' + words[1] : words[0];
    const Deadline deadline(timeout);
    Pipe out;
    Pipe err;
    Child child(words, out, err);
    out.write = Descriptor();
    err.write = Descriptor();

    std::array<pollfd, 2> open{{{out.read.get(), POLLIN, 0}, {err.read.get(), POLLIN, 0}}};
    std::array<std::string, 2> text;
    while ((open[0].fd >= 0 || open[1].fd >= 0) && deadline.wait_for(open)) {
        for (std::size_t i = 0; i < open.size(); ++i) {
            if (open.at(i).revents != 0 && !read_some(open.at(i).fd, text.at(i))) open.at(i).fd = -1;
            if (text.at(i).size() > limit) refuse_size(name, limit);
        }
    }
    const auto status = open[0].fd < 0 ? child.wait(deadline) : std::nullopt;
    if (!status) throw Error({name}, fmt::format("no answer within {} s", in_seconds(timeout)));
    if (*status != 0) {
        const auto said = trim(trim(text[1]).empty() ? text[0] : text[1]).substr(0, 300);
        throw Error({name}, WIFEXITED(*status)
                                ? fmt::format("failed with exit {}: {}", WEXITSTATUS(*status), said)
                                : fmt::format("was killed by signal {}", WTERMSIG(*status)));
    }
    return {name, std::move(text[0])};
}

}  // namespace sliceprobe
