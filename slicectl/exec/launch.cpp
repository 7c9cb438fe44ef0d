#include "slicectl/exec/launch.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <tuple>

#include "base/process.hpp"
#include "base/waiting.hpp"
#include "base/write.hpp"
#include "parsers/kernel/process.hpp"
#include "slicectl/system/self.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

constexpr std::string_view done = "done";

int work_while_it_sleeps(pid_t sleeper, const std::function<void()>& work, int answer_fd) {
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
    return 0;
}

}  // namespace

void while_asleep(const std::function<void()>& work) {
    Pipe pipe;
    const pid_t sleeper = ::getpid();
    const pid_t helper =
        start_process("slicectl", [&] { return work_while_it_sleeps(sleeper, work, pipe.write.get()); });
    pipe.write = Descriptor();
    std::string answer;
    while (read_some(pipe.read.get(), answer)) {
    }
    wait_for_exit(helper);
    if (answer != done) throw Error(answer.empty() ? "the helper process was killed" : answer);
}

int become(const std::vector<std::string>& command) {
    const std::string& name = command.front();
    const auto argv = as_argv(command);
    int error = ENOENT;
    // execvp would hand a file without "#!" to a shell. A file that we may not execute hides no later one.
    for (const auto& place : places_on_path(name)) {
        ::execv(place.c_str(), argv.data());
        if (errno != ENOENT && errno != ENOTDIR) error = errno;
        if (error != ENOENT && error != EACCES) break;
    }
    complain("slicectl", fmt::format("{}: {}", name, std::strerror(error)));
    return error == ENOENT ? 127 : 126;
}

}  // namespace sliceprobe
