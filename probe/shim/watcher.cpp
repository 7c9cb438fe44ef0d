#include "probe/shim/watcher.hpp"

#include "base/descriptor.hpp"
#include "base/file.hpp"
#include "base/lock.hpp"
#include "probe/shim/sections.hpp"

namespace sliceprobe {
namespace {

constexpr unsigned seconds_to_live = 120;

}  // namespace

void watch(const ShimCall& call) {
    // The lock and the alarm both outlast the exec below, so one watcher runs at a time, and not for ever.
    const Descriptor lock = open_hint(call.run_file("lock"), 0);
    if (!lock || !take_lock(lock.get())) return;
    ::alarm(seconds_to_live);

    const ReportState state = system_state(call);
    if (!is_report_due(call, state)) return;
    note_sent(call, state);
    const std::string sender = call.remotes.ours() + "/report-early.rb";
    ::execlp("ruby", "ruby", sender.c_str(), call.driver.c_str(), call.hypervisor.c_str(),
             std::to_string(call.host_id).c_str(), call.host_name.c_str(), nullptr);
    fail_with_errno("ruby", "run");
}

}  // namespace sliceprobe
