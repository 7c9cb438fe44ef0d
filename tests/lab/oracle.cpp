// Asks the kernel of a lab guest what a process may really do. It shares no code with the probe.
//
//   oracle ask CPUS NODES     the CPUs it can pin, the nodes it can bind; both counted from 0
//   oracle fill               touches memory until it is killed, and prints the KiB it reached
//   oracle huge PAGES...      takes that many 2 MiB pages on each node, and prints how many it got
//   oracle burn SECONDS N     spins N processes, and prints the CPUs' worth of time they got
//   oracle wander CPUS        for ever, asks for each of that many CPUs in turn, and wakes there
//   oracle nobody PROGRAM...  runs a program unprivileged
#include <grp.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t huge_page = std::size_t{2} << 20;

bool bind_to(int node) {
    const unsigned long mask = 1UL << node;
    return ::syscall(SYS_set_mempolicy, MPOL_BIND, &mask, 8 * sizeof mask) == 0;
}

bool pin_to(int cpu) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(cpu, &mask);
    return ::sched_setaffinity(0, sizeof mask, &mask) == 0 && ::sched_getcpu() == cpu;
}

void ask(int cpus, int nodes) {
    for (int cpu = 0; cpu < cpus; ++cpu) {
        if (pin_to(cpu)) std::printf("%d ", cpu);
    }
    std::printf("\n");
    for (int node = 0; node < nodes; ++node) {
        if (bind_to(node)) std::printf("%d ", node);
    }
    std::printf("\n");
}

char* map(std::size_t size, int flags) {
    void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
    if (memory == MAP_FAILED) ::_exit(1);
    return static_cast<char*>(memory);
}

// Runs `work` in a child that counts its progress, and prints the count and the signal that ended it.
template <class Work>
void count_in_child(Work work) {
    auto* count = reinterpret_cast<volatile long*>(map(page, MAP_SHARED));
    *count = 0;
    if (::fork() == 0) {
        work([count](long more) { *count = *count + more; });
        ::_exit(0);
    }
    int status = 0;
    ::wait(&status);
    std::printf("%ld %d\n", *count, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

void fill() {
    count_in_child([](auto add) {
        constexpr std::size_t most = std::size_t{1} << 30;
        volatile char* memory = map(most, MAP_PRIVATE | MAP_NORESERVE);
        for (std::size_t at = 0; at < most; at += page) {
            memory[at] = 1;
            add(page / 1024);
        }
    });
}

void huge(char** pages) {
    count_in_child([pages](auto add) {
        for (int node = 0; pages[node] != nullptr; ++node) {
            for (int left = std::atoi(pages[node]); left > 0 && bind_to(node); --left) {
                *static_cast<volatile char*>(map(huge_page, MAP_PRIVATE | MAP_HUGETLB)) = 1;
                add(1);
            }
        }
    });
}

void burn(int seconds, int processes) {
    using Clock = std::chrono::steady_clock;
    const auto start = Clock::now();
    for (int i = 0; i < processes; ++i) {
        if (::fork() != 0) continue;
        while (Clock::now() < start + std::chrono::seconds(seconds)) {
        }
        ::_exit(0);
    }
    while (::wait(nullptr) > 0) {
    }
    rusage usage{};
    ::getrusage(RUSAGE_CHILDREN, &usage);
    const auto spent = std::chrono::seconds(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                       std::chrono::microseconds(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
    std::printf("%.3f\n", std::chrono::duration<double>(spent) / (Clock::now() - start));
}

[[noreturn]] void wander(int cpus) {
    for (int cpu = 0;; cpu = (cpu + 1) % cpus) {
        pin_to(cpu);
        ::usleep(50'000);
    }
}

}  // namespace

int main(int argc, char** argv) {
    constexpr unsigned nobody = 65534;
    const std::string_view what = argc > 1 ? argv[1] : "";
    if (what == "ask" && argc == 4) {
        ask(std::atoi(argv[2]), std::atoi(argv[3]));
    } else if (what == "fill") {
        fill();
    } else if (what == "huge") {
        huge(argv + 2);
    } else if (what == "burn" && argc == 4) {
        burn(std::atoi(argv[2]), std::atoi(argv[3]));
    } else if (what == "wander" && argc == 3) {
        wander(std::atoi(argv[2]));
    } else {
        const bool dropped = ::setgroups(0, nullptr) == 0 && ::setgid(nobody) == 0 && ::setuid(nobody) == 0;
        if (what == "nobody" && argc > 2 && dropped) ::execvp(argv[2], argv + 2);
        return 2;
    }
}
