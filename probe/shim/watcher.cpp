#include "probe/shim/watcher.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <ctime>
#include <tuple>

#include "base/descriptor.hpp"
#include "base/file.hpp"
#include "probe/shim/sections.hpp"

namespace sliceprobe {
namespace {

// A report is one datagram, which can be lost or overtaken by an older one. So each is sent twice.
constexpr std::time_t seconds_to_repeat = 30;
constexpr unsigned seconds_to_live = 120;

}  // namespace

void watch(const ShimCall& call) {
    // The lock and the alarm both outlast the exec below, so one watcher runs at a time, and not for ever.
    const Descriptor lock = open_hint(call.run_file("lock"), 0);
    if (!lock || ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return;
    ::alarm(seconds_to_live);

    // It is emptied, not removed: a file that vanishes can fail OpenNebula's copy of the tree.
    const std::string again = call.run_file("again");
    const std::string digest = system_digest(call);
    struct stat status {};
    if (digest != read_hint(call, "reported")) {
        write_hint(call, "reported", digest);
        write_hint(call, "again", digest);
    } else if (::lstat(again.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
               std::abs(std::time(nullptr) - status.st_mtime) < seconds_to_repeat ||
               ::truncate(again.c_str(), 0) != 0) {
        return;
    }
    const std::string sender = call.remotes.ours() + "/report-early.rb";
    ::execlp("ruby", "ruby", sender.c_str(), call.driver.c_str(), call.hypervisor.c_str(),
             std::to_string(call.host_id).c_str(), call.host_name.c_str(), nullptr);
    fail_with_errno("ruby", "run");
}

}  // namespace sliceprobe
