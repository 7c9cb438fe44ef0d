#include "slicectl/system/subprocess.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <array>
#include <list>

#include "base/process.hpp"
#include "slicectl/system/child.hpp"

namespace sliceprobe {
namespace {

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
        : job_(std::move(job)),
          limits_(limits),
          deadline_(limits.timeout),
          child_(job_.words, job_.input, pipes_[0], pipes_[1]) {
        for (auto& pipe : pipes_) pipe.write = Descriptor();
    }

    /// Whether there is anything to wait for but its exit.
    bool add_pipes(std::vector<pollfd>& all) const {
        for (const auto& pipe : pipes_) all.push_back({pipe.read.get(), POLLIN, 0});
        return static_cast<bool>(pipes_[0].read);
    }

    /// Reads what `polled` shows to be ready. Returns how the job ended, once it has.
    std::optional<Ended> advance(std::span<const pollfd> polled) {
        for (std::size_t i = 0; i < pipes_.size(); ++i) {
            if (polled[i].revents != 0 && !read_some(polled[i].fd, text_.at(i)))
                pipes_.at(i).read = Descriptor();
            if (text_.at(i).size() > limits_.output) {
                return failed(fmt::format("too large: the size limit is {} MiB", limits_.output / mebibyte));
            }
        }
        // A daemon that it started, such as SSH's master, can keep standard error open.
        const auto status = pipes_[0].read ? std::nullopt : child_.status();
        if (!status && !deadline_.has_passed()) return std::nullopt;
        if (!status) return failed(fmt::format("no answer within {} s", in_seconds(limits_.timeout)), true);
        if (*status == 0) return Ended{{name(), std::move(text_[0])}};
        if (!WIFEXITED(*status)) return failed(fmt::format("was killed by signal {}", WTERMSIG(*status)));
        if (std::array<pollfd, 1> rest{{{pipes_[1].read.get(), POLLIN, 0}}}; ::poll(rest.data(), 1, 0) > 0) {
            read_some(rest[0].fd, text_[1]);
        }
        return failed(fmt::format("failed with exit {}: {}", WEXITSTATUS(*status), cause_among(text_)));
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
    Child child_;
    std::array<std::string, 2> text_;
};

}  // namespace

std::vector<char*> as_argv(const std::vector<std::string>& words) {
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (const auto& word : words) argv.push_back(const_cast<char*>(word.c_str()));
    argv.push_back(nullptr);
    return argv;
}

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
        ::poll(polled.data(), polled.size(), any_is_ending ? 1 : 50);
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

}  // namespace sliceprobe
