#include "slicectl/exec/launch.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <tuple>

#include "base/write.hpp"
#include "parsers/kernel/process.hpp"
#include "slicectl/system/self.hpp"
#include "slicectl/system/subprocess.hpp"
#include "slicectl/system/waiting.hpp"

namespace sliceprobe {
namespace {

constexpr std::string_view done = "done";

[[noreturn]] void work_while_it_sleeps(pid_t sleeper, const std::function<void()>& work, int answer_fd) {
    std::string answer(done);
    try {
        const bool asleep = Deadline(std::chrono::seconds(60)).poll_until([&] {
            const auto status = Task(live_host(), sleeper).status();
            if (!status || ::getppid() != sleeper) throw Error("the caller has ended");
            return status->asleep;
        });
        if (!asleep) throw Error("the caller did not go to sleep");
        work();
    } catch (const std::exception& error) {
        answer = error.what();
    }
    std::ignore = ::write(answer_fd, answer.data(), answer.size());
    ::_exit(0);
}

}  // namespace

void while_asleep(const std::function<void()>& work) {
    Pipe pipe;
    const pid_t sleeper = ::getpid();
    const pid_t helper = ::fork();
    if (helper < 0) fail_with_errno("helper process", "start");
    if (helper == 0) work_while_it_sleeps(sleeper, work, pipe.write.get());
    pipe.write = Descriptor();
    std::string answer;
    while (read_some(pipe.read.get(), answer)) {
    }
    ::waitpid(helper, nullptr, 0);
    if (answer != done) throw Error(answer.empty() ? "the helper process was killed" : answer);
}

int become(const std::vector<std::string>& command) {
    const std::string& name = command.front();
    const auto argv = as_argv(command);
    int error = ENOENT;
    if (name.find('/') != std::string::npos) {
        ::execv(name.c_str(), argv.data());
        error = errno;
    } else if (!name.empty()) {
        const char* path = std::getenv("PATH");
        const std::string folders = fmt::format("{}:", path == nullptr ? "/bin:/usr/bin" : path);
        // A file that is not ours to execute does not hide a later one.
        for (std::string_view rest = folders; !rest.empty() && (error == ENOENT || error == EACCES);) {
            const auto folder = take_until(rest, ':');
            ::execv(fmt::format("{}/{}", folder.empty() ? "." : folder, name).c_str(), argv.data());
            if (errno != ENOENT && errno != ENOTDIR) error = errno;
        }
    }
    complain("slicectl", fmt::format("{}: {}", name, std::strerror(error)));
    return error == ENOENT ? 127 : 126;
}

}  // namespace sliceprobe
