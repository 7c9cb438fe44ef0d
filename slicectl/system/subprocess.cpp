#include "slicectl/system/subprocess.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <list>

#include "base/process.hpp"
#include "base/waiting.hpp"
#include "base/write.hpp"

namespace sliceprobe {
namespace {

// poll() sees neither an exit nor a timeout. An exit soon follows the end of a program's output.
constexpr int wait_for_an_exit_ms = 1;
constexpr int wait_for_output_ms = 50;

// Each file that the PATH offers for a name, in order. A name with a slash is a file already.
std::vector<std::string> places_on_path(const std::string& name) {
    if (name.empty() || name.find('/') != std::string::npos) return {name};
    const char* path = std::getenv("PATH");
    const std::string folders = fmt::format("{}:", path == nullptr ? "/bin:/usr/bin" : path);
    std::vector<std::string> places;
    for (std::string_view rest = folders; !rest.empty();) {
        const auto folder = take_until(rest, ':');
        places.push_back(fmt::format("{}/{}", folder.empty() ? "." : folder, name));
    }
    return places;
}

// The words must outlive the result.
std::vector<char*> as_argv(const std::vector<std::string>& words) {
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (const auto& word : words) argv.push_back(const_cast<char*>(word.c_str()));
    argv.push_back(nullptr);
    return argv;
}

std::array<std::atomic<pid_t>, most_jobs_at_once> running_groups;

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

// The program gets a process group of its own, so that one signal ends it and all that it has started.
pid_t start_job(const Job& job, const std::array<Pipe, 2>& outputs) {
    std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the exit status would be lost.
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGPIPE}) {
        if (std::signal(signal, kill_groups_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
    }
    Pipe failure;
    const pid_t pid = start_process("slicectl", [&] {
        ::setpgid(0, 0);
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        ::dup2(outputs[0].write.get(), STDOUT_FILENO);
        ::dup2(outputs[1].write.get(), STDERR_FILENO);
        const int input = job.input.empty() ? ::open("/dev/null", O_RDONLY | O_CLOEXEC)
                                            : ::memfd_create("input", MFD_CLOEXEC);
        write_all(input, job.input, "a program's input");
        ::lseek(input, 0, SEEK_SET);
        ::dup2(input, STDIN_FILENO);
        ::execvp(job.words.front().c_str(), as_argv(job.words).data());
        write_all(failure.write.get(), std::strerror(errno), "a pipe");
        return 127;
    });
    replace_group(0, pid);
    failure.write = Descriptor();
    std::string reason;
    while (read_some(failure.read.get(), reason)) {
    }
    if (reason.empty()) return pid;
    wait_for_exit(pid);
    replace_group(pid, 0);
    throw Error({job.words.front()}, "cannot run: " + reason);
}

// OpenNebula's commands print their errors on either output, and Ruby prints its warnings on both.
std::string cause_among(const std::array<std::string, 2>& outputs) {
    std::array<std::string, 2> causes;
    std::string warning;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        for (std::string_view rest = outputs.at(i); !rest.empty() && causes.at(i).size() < 300;) {
            const auto line = trim(take_line(rest)).substr(0, 300);
            if (line.find("warning: ") != std::string_view::npos || line.starts_with("Ignoring ")) {
                warning = line;
            } else if (!line.empty()) {
                causes.at(i).append(causes.at(i).empty() ? "" : " ").append(line);
            }
        }
    }
    const auto both = causes[1] + (causes[0].empty() || causes[1].empty() ? "" : "; ") + causes[0];
    return both.empty() ? warning : both;
}

class Running {
public:
    Running(Job job, const JobLimits& limits)
        : job_(std::move(job)), limits_(limits), deadline_(limits.timeout), pid_(start_job(job_, pipes_)) {
        for (auto& pipe : pipes_) pipe.write = Descriptor();
    }
    Running(const Running&) = delete;
    ~Running() {
        if (!has_exited_) {
            ::kill(-pid_, SIGKILL);
            wait_for_exit(pid_);
        }
        replace_group(pid_, 0);
    }

    /// Returns whether its standard output is still open.
    bool add_pipes(std::vector<pollfd>& all) const {
        for (const auto& pipe : pipes_) all.push_back({pipe.read.get(), POLLIN, 0});
        return static_cast<bool>(pipes_[0].read);
    }

    /// Reads what `polled` shows to be ready. Returns how the job ended, once it has.
    std::optional<Ended> advance(std::span<const pollfd> polled) {
        for (std::size_t i = 0; i < pipes_.size(); ++i) {
            if (polled[i].revents != 0 && !read_some(polled[i].fd, text_.at(i)))
                pipes_.at(i).read = Descriptor();
            if (text_.at(i).size() > limits_.output)
                return failed(fmt::format("too large: the size limit is {} MiB", limits_.output / mebibyte));
        }
        // A daemon that it started, such as SSH's master, can keep standard error open.
        int status = 0;
        has_exited_ = !pipes_[0].read && ::waitpid(pid_, &status, WNOHANG) == pid_;
        if (!has_exited_ && !deadline_.has_passed()) return std::nullopt;
        if (!has_exited_)
            return failed(fmt::format("no answer within {} s", in_seconds(limits_.timeout)), true);
        if (status == 0) return Ended{{name(), std::move(text_[0])}};
        if (!WIFEXITED(status)) return failed(fmt::format("was killed by signal {}", WTERMSIG(status)));
        if (pollfd rest{pipes_[1].read.get(), POLLIN, 0}; ::poll(&rest, 1, 0) > 0)
            read_some(rest.fd, text_[1]);
        return failed(fmt::format("failed with exit {}: {}", WEXITSTATUS(status), cause_among(text_)));
    }

    std::function<void(Ended)> take_done() { return std::move(job_.done); }

private:
    std::string name() const {
        const bool has_command = job_.words.size() > 1 && !job_.words[1].starts_with('-');
        return has_command ? job_.words[0] + ' ' + job_.words[1] : job_.words[0];
    }
    Ended failed(const std::string& reason, bool timed_out = false) const {
        return {{}, Error({name()}, reason), timed_out};
    }

    Job job_;
    JobLimits limits_;
    Deadline deadline_;
    std::array<Pipe, 2> pipes_;
    pid_t pid_;
    bool has_exited_ = false;
    std::array<std::string, 2> text_;
};

}  // namespace

void run_jobs(const std::function<std::optional<Job>()>& next, const JobLimits& limits) {
    std::list<Running> running;
    for (;;) {
        while (running.size() < limits.at_once) {
            auto job = next();
            if (!job) break;
            running.emplace_back(std::move(*job), limits);
        }
        if (running.empty()) return;

        std::vector<pollfd> polled;
        bool any_is_ending = false;
        for (const auto& each : running) any_is_ending = !each.add_pipes(polled) || any_is_ending;
        ::poll(polled.data(), polled.size(), any_is_ending ? wait_for_an_exit_ms : wait_for_output_ms);
        std::size_t position = 0;
        for (auto at = running.begin(); at != running.end(); position += 2) {
            auto ended = at->advance(std::span(polled).subspan(position, 2));
            if (!ended) {
                ++at;
                continue;
            }
            const auto done = at->take_done();
            at = running.erase(at);
            done(std::move(*ended));
        }
    }
}

Ended run_to_end(const std::vector<std::string>& words, std::chrono::milliseconds timeout,
                 std::size_t limit) {
    Ended result;
    std::optional<Job> job = Job{words, [&](Ended ended) { result = std::move(ended); }};
    run_jobs([&] { return std::exchange(job, std::nullopt); }, {timeout, limit});
    return result;
}

File run_program(const std::vector<std::string>& words, std::chrono::milliseconds timeout,
                 std::size_t limit) {
    Ended result = run_to_end(words, timeout, limit);
    if (result.failure) throw Error(*result.failure);
    return std::move(result.output);
}

std::optional<std::string> find_program(const std::string& name) {
    for (auto& file : places_on_path(name)) {
        if (::access(file.c_str(), X_OK) == 0 && !is_folder(file)) return file;
    }
    return std::nullopt;
}

int become(const std::vector<std::string>& command) {
    const std::string& name = command.front();
    const auto argv = as_argv(command);
    int error = ENOENT;
    // execvp would hand a file without "#!" to a shell. As in a shell, the search goes on past a file that
    // we may not execute.
    for (const auto& place : places_on_path(name)) {
        ::execv(place.c_str(), argv.data());
        if (errno != ENOENT && errno != ENOTDIR) error = errno;
        if (error != ENOENT && error != EACCES) break;
    }
    complain("slicectl", fmt::format("{}: {}", name, std::strerror(error)));
    return error == ENOENT ? 127 : 126;
}

}  // namespace sliceprobe
