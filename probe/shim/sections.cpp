#include "probe/shim/sections.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "base/clock.hpp"
#include "base/lock.hpp"
#include "base/trace.hpp"
#include "base/version.hpp"
#include "model/findings/check.hpp"
#include "model/oned/shim.hpp"
#include "output/template.hpp"
#include "parsers/host.hpp"
#include "parsers/opennebula/notes.hpp"
#include "parsers/settings/host_settings.hpp"
#include "probe/commands.hpp"
#include "probe/shim/home_shelf.hpp"

namespace sliceprobe {
namespace {

using namespace std::chrono_literals;

// A report is one datagram, and is lost while oned is down. One that oned must catch up with is repeated at
// each turn of the agent, which comes every 5 s. After an hour no word is about to come, and it slows down.
constexpr auto between_urgent_repeats = 3s;
constexpr auto time_of_urgency = 1h;
constexpr auto between_repeats = 30s;
// A watcher that hangs keeps the next from starting.
constexpr unsigned seconds_a_watcher_lives = 120;

// The installer always puts the file there, so a tree without it is only half copied. Of the faults in it,
// only one that concerns this host is an error.
Settings fleet_settings(const ShimCall& call) {
    const auto text = read_if_present(call.remotes.settings(), settings_size_limit);
    if (!text) throw Error({call.remotes.settings()}, "missing from this host's copy of the tree");
    const SettingsFile file(*text);
    Settings settings = file.for_host(call.host_name);
    if (settings.debug) start_tracing(Tracing::journal);
    // Containers live at the cgroup root.
    if (call.driver == "lxc" && !file.lines_for(call.host_name).contains("slice")) settings.slice = "/";
    use_offer(settings.policy);
    settings.policy.runs_containers = call.driver == "lxc";
    return settings;
}

std::string seconds_text(std::chrono::sys_seconds time) {
    return std::to_string(time.time_since_epoch().count());
}

// An administrator who isolates a CPU in the host's own file expects oned to hear of it.
std::vector<std::string> idle_settings(const FileSource& source, const Settings& fleet,
                                       const std::string& host) {
    std::vector<std::string> idle;
    try {
        SettingsFile file(source.read_up_to(host_settings_file, settings_size_limit).value_or(File{}));
        file.drop_faults();
        for (const auto& [name, line] : file.lines_for(host)) {
            if (why_idle(*line.key, SettingsRole::host).empty()) continue;
            Settings changed = fleet;
            line.key->set(changed, line.value, {});
            if (changed.policy != fleet.policy) idle.push_back(file.idle_text(line, SettingsRole::host));
        }
    } catch (const Error&) {
        return idle;  // The hook's finding names that.
    }
    return idle;
}

// The scheduler gives it no more VMs until it has room again.
void close_what_is_near_its_limit(const Overcommit& overcommit, Capacity& capacity) {
    if (!capacity.fullness) return;
    for (auto& node : capacity.nodes) {
        if (capacity.fullness->nodes_near_limit.contains(node.id)) node.total = node.free = Bytes{};
    }
    if (!capacity.fullness->is_near_limit) return;
    capacity.memory = {};
    capacity.debt = overcommit.beyond_total;
}

struct SystemSection {
    std::string text;  ///< Only for a report.
    Sent sent;
    std::optional<std::chrono::seconds> repeat_after;
};

// Memory in use moves all the time, and can wait for the next period. The timer delivers a confirmation again
// when oned lacks the report that answers it, so the time of the delivery counts too.
std::string digest_of_news(const ShimCall& call, const Facts& facts, const Findings& findings,
                           const Hold& hold) {
    const Capacity& capacity = facts.capacity;
    const Hook& hook = facts.host.hook;
    struct stat delivery {};
    ::stat(call.remotes.confirmation(call.host_id).c_str(), &delivery);
    std::string text =
        fmt::format("{} {} {} {} {} {} {}.{} {} {} {} {}", capacity.slice, capacity.cpu,
                    capacity.memory.kib(), capacity.allowed.ranges(), capacity.reserved.ranges(),
                    capacity.mems.ranges(), delivery.st_mtim.tv_sec, delivery.st_mtim.tv_nsec,
                    hold.memory().kills, hook.word(), hook.record.refused, hook.record.refusals.size());
    for (const auto& node : capacity.nodes) {
        text += fmt::format(" {}:{}", node.total.kib(), node.debt.kib());
        for (const auto& pool : node.pools) text += fmt::format(":{}", pool.pages);
    }
    for (const auto& finding : findings) text += finding.counts() ? finding.name : "";
    return digest_of(text + hold.token() + (hold.delivered() ? answer_to(*hold.delivered()) : ""));
}

Findings joined(Findings first, Findings second, const Settings& settings) {
    std::ranges::move(second, std::back_inserter(first));
    mark_ignored(first, settings.ignore);
    return first;
}

std::string hold_attributes(const Hold& hold, bool withholds, std::chrono::sys_seconds now) {
    return text_attribute("SLICEPROBE_TIME", seconds_text(now)) +
           text_attribute("SLICEPROBE_VERSION", version()) +
           text_attribute("SLICEPROBE_SHAPE", hold.token()) +
           text_attribute("SLICEPROBE_ANSWER", hold.delivered() ? answer_to(*hold.delivered()) : "") +
           text_attribute("SLICEPROBE_HELD", withholds ? seconds_text(hold.memory().held_since) : "");
}

// The watcher only looks. A report also changes the host's files, and reads what changes only with the setup.
SystemSection system_section(const ShimCall& call, bool is_report) {
    const Settings settings = fleet_settings(call);
    const auto source = open_root(settings.root);
    Facts facts{read_host(*source, settings.slice, true), settings.policy};
    const auto now = seconds_now();
    Descriptor lock = is_report ? HomeShelf::lock() : Descriptor();
    HomeShelf shelf(call);
    const auto record = read_note<HostRecord>(call.remotes.confirmation(call.host_id));
    Hold hold(shelf, record ? std::optional(record->confirmation) : std::nullopt,
              record || is_folder(call.remotes.confirmations()));
    hold.count_kills(facts.host.oom ? facts.host.oom->kills.value : 0, now);
    take_memory(hold.memory(), now, facts.host);
    Capacity& capacity = facts.capacity = reconcile(facts.host, settings.policy);
    hold.look_at(facts.host, capacity, now);
    if (is_report) hold.commit();
    lock = Descriptor();

    const Findings own = report_findings(facts.host, capacity);
    const std::string room = is_report ? room_attributes(capacity) : "";
    ShimFacts shim{hold.close_nodes(capacity), facts.host.booked.pages, capacity.real_pages};
    close_what_is_near_its_limit(facts.host.booked.overcommit, capacity);
    const Findings news = joined(joined(own, shim_findings(shim), settings), harm_findings(facts), settings);
    SystemSection section{
        .sent = {digest_of_news(call, facts, news, hold), now, ids_of(facts.host.vms), hold.memory()}};
    if (hold.awaits_word()) {
        const bool is_urgent = !hold.token().empty() && now - hold.memory().held_since < time_of_urgency;
        section.repeat_after = is_urgent ? between_urgent_repeats : between_repeats;
    }
    if (!is_report) return section;

    shim.state_trouble = hold.trouble();
    shim.stock_probe_ran = call.stock_active;
    shim.idle_settings = idle_settings(*source, settings, call.host_name);
    try {
        facts.around = read_what_can_harm(*source, facts.host);
    } catch (const Error& error) {
        trace("{}", error.what());  // No figure of the report depends on it.
    }
    const std::string status = status_of(joined(own, shim_findings(shim), settings));
    trace("{} reports {} KiB under token '{}', with {} confirmation: {}", call.host_name,
          capacity.memory.kib(), hold.token(),
          hold.delivered() && !hold.awaits_word() ? "its" : "no whole and current", status);
    section.text = as_template(capacity, status) + room +
                   use_attributes(facts, joined({}, harm_findings(facts), settings)) +
                   text_attribute("SLICEPROBE_ISOLCPUS", capacity.reserved.ranges()) +
                   hold_attributes(hold, !shim.held.empty(), now);
    return section;
}

// The shell prints the report that closes a host, and sync answers none such. So it is repeated for good.
SystemSection failed_section(const Error& error) {
    trace("the host is closed: {}", error.what());
    return {.sent = {digest_of(error.what()), seconds_now()}, .repeat_after = between_repeats};
}

Descriptor open_hint(const ShimCall& call, const char* name, int flags) {
    return Descriptor(
        ::open(call.run_file(name).c_str(), flags | O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0644));
}

void note_sent(const ShimCall& call, const Sent& sent) {
    const std::string text = note_text(sent);
    std::ignore = ::write(open_hint(call, "json", O_TRUNC | O_CLOEXEC).get(), text.data(), text.size());
}

const char* reason_to_send(const SystemSection& now, const std::optional<Sent>& before) {
    if (!before) return "it has no note of its last report";
    if (before->digest != now.sent.digest) return "its report or its confirmation has changed";
    // A VM that starts can wait for the next period. One that has ended would pass for a VM that oned has
    // lost.
    if (!std::ranges::includes(now.sent.vms, before->vms)) return "a VM of its last report has ended";
    if (now.repeat_after && std::chrono::abs(now.sent.time - before->time) >= *now.repeat_after)
        return "oned is not known to have its report";
    return nullptr;
}

}  // namespace

std::string report_system(const ShimCall& call) {
    try {
        SystemSection section = system_section(call, true);
        // A stock probe that ran first has won this round, so the watcher is to send another at once.
        if (call.stock_active) section.sent.digest.clear();
        note_sent(call, section.sent);
        return std::move(section.text);
    } catch (const Error& error) {
        note_sent(call, failed_section(error).sent);
        throw;
    }
}

std::string report_monitor(const ShimCall& call) {
    const Settings settings = fleet_settings(call);
    return report_command.run(settings, {{"section", "monitor"}}, *open_root(settings.root)).text;
}

void watch(const ShimCall& call) {
    // The lock and the alarm both outlast the exec below, so one watcher runs at a time, and not for ever.
    const Descriptor lock = open_hint(call, "lock", 0);
    if (!lock || !take_lock(lock.get())) return;
    ::alarm(seconds_a_watcher_lives);

    const SystemSection now = [&] {
        try {
            return system_section(call, false);
        } catch (const Error& error) {
            return failed_section(error);
        }
    }();
    const char* reason = reason_to_send(now, read_note<Sent>(call.run_file("json")));
    trace("{} sends {}", call.host_name,
          reason == nullptr ? "nothing" : fmt::format("a report, since {}", reason));
    if (reason == nullptr) return;
    note_sent(call, now.sent);
    const std::string sender = call.remotes.ours() + "/report-early.rb";
    ::execlp("ruby", "ruby", sender.c_str(), call.driver.c_str(), call.hypervisor.c_str(),
             std::to_string(call.host_id).c_str(), call.host_name.c_str(), nullptr);
    fail_with_errno("ruby", "run");
}

}  // namespace sliceprobe
