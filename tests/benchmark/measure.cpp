// measure PROGRAM [ARGUMENT...]: prints its CPU time and wall time in microseconds, and its peak memory in
// KiB, and exits as it did. A child inherits its parent's peak, so the parent has to be this small.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

namespace {

long now() {
    timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
}

}  // namespace

int main(int /*argc*/, char** argv) {
    const long start = now();
    const pid_t child = ::fork();
    if (child == 0) {
        ::dup2(::open("/dev/null", O_WRONLY), STDOUT_FILENO);
        ::execv(argv[1], argv + 1);
        ::_exit(127);
    }
    int status = 0;
    rusage usage{};
    if (::wait4(child, &status, 0, &usage) != child || !WIFEXITED(status)) return 127;
    const long cpu = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1'000'000 + usage.ru_utime.tv_usec +
                     usage.ru_stime.tv_usec;
    std::printf("%ld %ld %ld\n", cpu, now() - start, usage.ru_maxrss);
    return WEXITSTATUS(status);
}
