#include "slicectl/exec/claim.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <random>
#include <set>
#include <thread>
#include <utility>

#include "base/file.hpp"
#include "base/quoting.hpp"
#include "base/replace_file.hpp"
#include "base/waiting.hpp"
#include "base/write.hpp"
#include "slicectl/system/self.hpp"

namespace sliceprobe {
namespace {

constexpr std::chrono::seconds time_for_a_turn(2);  // A claim takes milliseconds.
constexpr int most_turns = 10;
// Callers that collide without the lock pause for a random time, whose bound grows with each attempt.
constexpr unsigned most_attempts = 40;
constexpr unsigned pause_step_ms = 20;

// Every user may claim cores, and none may delete another's claim.
Descriptor open_shared_folder(const std::string& folder) {
    const mode_t mask = ::umask(0);
    const bool made = ::mkdir(folder.c_str(), S_ISVTX | ACCESSPERMS) == 0 || errno == EEXIST;
    ::umask(mask);
    if (!made) fail_with_errno(folder, "create the folder of claims");
    Descriptor fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!fd) fail_with_errno(folder, "open");
    return fd;
}

// A line of /proc/locks is "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF".
std::string holder_of_lock(int fd) {
    struct stat status {};
    ::fstat(fd, &status);
    const File locks = live_host().read_up_to("/proc/locks", 64 * mebibyte).value_or(File{});
    for (std::string_view rest = locks.text; !rest.empty();) {
        const auto words = typed_words(take_line(rest));
        if (words.size() < 6 || words[1] != "FLOCK" || !words[5].ends_with(fmt::format(":{}", status.st_ino)))
            continue;
        const auto facts =
            Task(live_host(), static_cast<pid_t>(parse_signed(words[4], locks.place()))).facts();
        return fmt::format("process {} ({})", words[4], facts ? facts->name : "ended");
    }
    return "another process";
}

// The lock only saves callers from retrying, and any user can take it. So a caller goes on without it when
// the holder has not changed for one turn, or after ten turns.
void queue_briefly(int fd, const std::string& folder) {
    if (take_lock(fd)) return;
    std::string holder = holder_of_lock(fd);
    for (int round = 0; round < most_turns; ++round) {
        if (take_lock(fd, time_for_a_turn)) return;
        const std::string before = std::exchange(holder, holder_of_lock(fd));
        if (holder == before) break;
    }
    complain("slicectl", fmt::format("{}: {} keeps its lock; going on without it", folder, holder));
}

std::vector<Claim> read_and_tidy(const std::string& folder) {
    std::set<std::string> lapsed;
    for (const auto& name : list_claims(live_host(), folder)) {
        const auto holder = ProcessId::from_tag(name);
        if (holder && !still_runs(live_host(), *holder)) lapsed.insert(name);
    }
    auto claims = read_claims(live_host(), folder);
    for (const auto& claim : claims) lapsed.erase(claim.holder.tag());
    for (const auto& name : lapsed) ::unlink(fmt::format("{}/{}", folder, name).c_str());
    return claims;
}

void mark_this_process(const ProcessId& self) {
    ::setenv(claim_variable, self.tag().c_str(), 1);
    if (rlimit limit{}; ::getrlimit(RLIMIT_LOCKS, &limit) == 0 && limit.rlim_max >= mark_of(self)) {
        limit.rlim_cur = mark_of(self);
        ::setrlimit(RLIMIT_LOCKS, &limit);
    }
}

}  // namespace

std::string claim_text(const Claim& claim) {
    return fmt::format("{}\n{}\n{}\n{}\nmarked\n", claim.grant.cpus.ranges(), claim.grant.cores.ranges(),
                       printable(claim.pool), printable(claim.program));
}

// Each caller writes its claim and then looks again. Of two that overlap, the later sees the earlier and
// withdraws, so no core is given twice.
Claim make_claim(const std::string& folder, const std::function<Claim(const CpuSet& taken)>& choose) {
    const Descriptor fd = open_shared_folder(folder);
    queue_briefly(fd.get(), folder);
    const ProcessId self = this_process();
    const std::string path = fmt::format("{}/{}", folder, self.tag());
    const auto is_own = [&](const Claim& claim) { return claim.holder.tag() == self.tag(); };
    std::minstd_rand dice(static_cast<unsigned>(self.pid));
    for (unsigned attempt = 1; attempt <= most_attempts; ++attempt) {
        auto others = read_and_tidy(folder);
        if (std::ranges::any_of(others, is_own))
            throw Error({path}, "this process already holds exclusive cores");
        Claim claim = choose(taken_cores(others));
        claim.holder = self;
        replace_file(path, claim_text(claim), 0644);
        others = read_claims(live_host(), folder, claim.grant.cores);
        std::erase_if(others, is_own);
        if ((claim.grant.cores & taken_cores(others)).empty()) {
            mark_this_process(self);
            return claim;
        }
        ::unlink(path.c_str());
        std::this_thread::sleep_for(std::chrono::milliseconds(dice() % (pause_step_ms * attempt)));
    }
    throw Error({folder}, "other callers keep claiming the same cores");
}

}  // namespace sliceprobe
