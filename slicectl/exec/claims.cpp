#include "slicectl/exec/claims.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/id_list.hpp"
#include "base/quoting.hpp"
#include "base/write.hpp"
#include "slicectl/exec/affinity.hpp"

namespace sliceprobe {
namespace {

// Whether the holder left this process behind, as a daemon that forks does.
bool inherits(const ProcessStatus& process, const Claim& claim) {
    if (process.ended || process.kernel_thread || process.id.started < claim.holder.started) return false;
    const pid_t pid = process.id.pid;
    const auto cgroups = read_process_file(pid, "cgroup");
    if (cgroups && cgroups->text.find('/' + claim.holder.tag()) != std::string::npos) return true;

    const auto affinity = affinity_of(pid);
    if (!affinity || !(*affinity - claim.grant.cores).empty()) return false;
    const auto environment = read_process_file(pid, "environ");
    const auto variable = fmt::format("{0}EXCLUSIVE_CPUS={1}{0}", '\0', claim.grant.cpus.commas());
    // In the middle of an exec a process shows no environment.
    return !environment || environment->text.empty() ||
           ('\0' + environment->text).find(variable) != std::string::npos;
}

std::vector<ProcessStatus> other_processes() {
    std::vector<ProcessStatus> processes;
    for (const pid_t pid : list_processes()) {
        const auto status = read_process_status(pid);
        if (status && pid != ::getpid()) processes.push_back(*status);
    }
    return processes;
}

// Every user may claim cores, and none may delete another's claim.
void make_shared_folder(const std::string& folder) {
    const mode_t mask = ::umask(0);
    const bool made = ::mkdir(folder.c_str(), S_ISVTX | ACCESSPERMS) == 0 || errno == EEXIST;
    ::umask(mask);
    if (!made) fail_with_errno(folder, "create the folder of claims");
}

}  // namespace

Claims::Claims(std::string folder, Access access) : folder_(std::move(folder)) {
    const bool writing = access == Access::write;
    if (writing) make_shared_folder(folder_);
    fd_ = Descriptor(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!fd_ && errno == ENOENT && !writing) return;
    if (!fd_ || ::flock(fd_.get(), writing ? LOCK_EX : LOCK_SH) != 0) fail_with_errno(folder_, "lock");

    std::vector<Claim> orphaned;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
        if (auto claim = read(entry.path().filename())) {
            (is_running(claim->holder) ? standing_ : orphaned).push_back(std::move(*claim));
        }
    }
    const auto processes = orphaned.empty() ? std::vector<ProcessStatus>{} : other_processes();
    // The latest first: an earlier claim on the same cores had lapsed, and was only not ours to delete.
    std::ranges::sort(orphaned, std::greater{}, [](const Claim& claim) { return claim.holder.started; });
    for (auto& claim : orphaned) {
        const bool superseded = (claim.grant.cores - taken()).empty();
        if (!superseded &&
            std::ranges::any_of(processes, [&](const auto& p) { return inherits(p, claim); })) {
            standing_.push_back(std::move(claim));
        } else if (writing) {
            ::unlinkat(fd_.get(), claim.holder.tag().c_str(), 0);
        }
    }
    std::ranges::sort(standing_, {}, [](const Claim& claim) { return claim.grant.cores.lowest(); });
}

// Four lines: CPUs, cores, pool, program. With fewer, the writer was killed before its workload began.
std::optional<Claim> Claims::read(const std::string& name) const {
    const auto holder = ProcessId::from_tag(name);
    if (!holder) return std::nullopt;
    File file{fmt::format("{}/{}", folder_, name), {}};
    const Descriptor fd(::openat(fd_.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!fd && !is_running(*holder)) return std::nullopt;
    if (!fd) fail_with_errno(file.path, "open");
    read_to_end(fd.get(), file, mebibyte);
    if (std::ranges::count(file.text, '\n') < 4) return std::nullopt;
    std::string_view rest = file.text;
    Claim claim{*holder};
    claim.grant.cpus = typed_list<CpuSet>(take_line(rest), file.place(1));
    claim.grant.cores = typed_list<CpuSet>(take_line(rest), file.place(2));
    claim.pool = take_line(rest);
    claim.program = take_line(rest);
    if (claim.grant.cores.empty()) return std::nullopt;
    return claim;
}

CpuSet Claims::taken() const {
    std::vector<unsigned> cpus;
    for (const auto& claim : standing_) std::ranges::copy(claim.grant.cores, std::back_inserter(cpus));
    return CpuSet(std::move(cpus));
}

void Claims::add(const Claim& claim) const {
    const std::string name = claim.holder.tag();
    const std::string path = fmt::format("{}/{}", folder_, name);
    const Descriptor fd(::openat(fd_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    if (!fd && errno == EEXIST) throw Error({path}, "this process already holds exclusive cores");
    if (!fd || ::fchmod(fd.get(), 0644) != 0) fail_with_errno(path, "create");
    write_all(fd.get(),
              fmt::format("{}\n{}\n{}\n{}\n", claim.grant.cpus.ranges(), claim.grant.cores.ranges(),
                          printable(claim.pool), printable(claim.program)),
              path);
}

}  // namespace sliceprobe
