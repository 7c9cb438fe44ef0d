#include "base/process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/write.hpp"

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

}  // namespace sliceprobe
