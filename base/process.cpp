#include "base/process.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.hpp"
#include "base/trouble.hpp"

namespace sliceprobe {

pid_t start_process(std::string_view program, const std::function<int()>& work) {
    const pid_t child = ::fork();
    if (child < 0) fail_with_errno(program, "start a process");
    if (child != 0) return child;
    try {
        ::_exit(work());
    } catch (const std::exception& error) {
        ::_exit(report_trouble(program, error, false));
    }
}

int wait_for_exit(pid_t child) {
    int status = 0;
    ::waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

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

}  // namespace sliceprobe
