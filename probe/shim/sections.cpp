#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "base/trace.hpp"
#include "base/version.hpp"
#include "base/waiting.hpp"
#include "model/findings/check.hpp"
#include "model/findings/oned.hpp"
#include "output/template.hpp"
#include "parsers/host.hpp"
#include "parsers/opennebula/notes.hpp"
#include "parsers/settings/host_settings.hpp"
#include "probe/commands.hpp"
#include "probe/shim/hold.hpp"

namespace sliceprobe {
namespace {

using namespace std::chrono_literals;

// A report is one datagram, and is lost while oned is down. So the watcher repeats a report that awaits its
// confirmation at each turn of the agent, which comes every 5 s. After an hour it slows down.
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

/// One reading of the host, from which a report and the watcher both start.
struct Reading {
    Settings settings;
    std::unique_ptr<FileSource> source = open_root(settings.root);
    Facts facts{read_host(*source, settings.slice, true), settings.policy};
    std::chrono::sys_seconds now = seconds_now();
    Findings findings;  ///< Those of `CGROUP_STATUS`.

    void warn(std::string_view name, std::string evidence) {
        findings.push_back({.evidence = std::move(evidence), .name = name});
    }
};

// Works out the capacity with what the host remembers of oned's books. It changes no file.
Hold reconcile_with_hold(const ShimCall& call, Shelf& shelf, Reading& reading) {
    Host& host = reading.facts.host;
    const auto record = read_note<HostRecord>(call.remotes.confirmation(call.host_id));
    Hold hold(shelf, record ? std::optional(record->confirmation) : std::nullopt,
              record || is_folder(call.remotes.confirmations()));
    hold.count_kills(host.oom ? host.oom->kills.value : 0, reading.now);
    take_memory(hold.memory(), reading.now, host);
    reading.facts.capacity = reconcile(host, reading.settings.policy);
    hold.look_at(host, reading.facts.capacity, reading.now);
    return hold;
}

// Takes the memory off whatever is held or near its limit, and says why. Returns whether a node is held.
bool withhold_memory(const Hold& hold, Reading& reading) {
    const Host& host = reading.facts.host;
    Capacity& capacity = reading.facts.capacity;
    reading.findings = report_findings(host, capacity);
    const NodeSet held = hold.close_nodes(capacity);
    if (!held.empty()) {
        reading.warn("node-held",
                     fmt::format("node {} offers no memory until sync confirms that oned has caught up",
                                 held.ranges()));
    }
    for (const auto& booked : host.booked.pages) {
        const auto pages = pages_in(capacity.real_pages, booked.node, booked.page_size);
        if (booked.pages > pages) reading.warn("pages-short", pages_short_finding(booked, pages).evidence);
    }
    const auto& fullness = capacity.fullness;
    for (auto& node : capacity.nodes) {
        if (fullness && fullness->nodes_near_limit.contains(node.id)) node.total = node.free = Bytes{};
    }
    if (fullness && fullness->is_near_limit) {
        capacity.memory = {};
        capacity.debt = host.booked.overcommit.beyond_total;
    }
    return !held.empty();
}

// Its digest covers all that oned should hear of at once. Memory in use can wait for the next period. The
// time of the confirmation counts, because the timer delivers that again when oned lacks the report that
// answers it.
Sent summary_of(const ShimCall& call, const Reading& reading, const Findings& harm, const Hold& hold) {
    // The watcher reads no surroundings, so these are the only harms that it finds as a report does.
    constexpr std::array watched{"node-overbooked", "hook-not-in-force", "pages-short", "oom-kills"};
    const Capacity& capacity = reading.facts.capacity;
    const Hook& hook = reading.facts.host.hook;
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
    const auto add = [&](const Finding& finding) {
        if (finding.counts() && std::ranges::count(reading.settings.ignore, finding.name) == 0)
            text += finding.name;
    };
    std::ranges::for_each(reading.findings, add);
    for (const auto& finding : harm) {
        if (std::ranges::count(watched, finding.name) != 0) add(finding);
    }
    return {digest_of(text + hold.token() + hold.answer()), reading.now, ids_of(reading.facts.host.vms),
            hold.memory()};
}

Sent summary_of(const Error& error) {
    trace("the host is closed: {}", error.what());
    return {digest_of(error.what()), seconds_now()};
}

Descriptor open_hint(const ShimCall& call, const char* name, int flags) {
    return Descriptor(
        ::open(call.run_file(name).c_str(), flags | O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0644));
}

void note_sent(const ShimCall& call, const Sent& sent) {
    const std::string text = note_text(sent);
    std::ignore = ::write(open_hint(call, "json", O_TRUNC | O_CLOEXEC).get(), text.data(), text.size());
}

std::string system_section(const ShimCall& call) {
    Reading reading{fleet_settings(call)};
    Facts& facts = reading.facts;
    HomeShelf shelf(call);
    Descriptor lock = HomeShelf::lock();
    Hold hold = reconcile_with_hold(call, shelf, reading);
    hold.commit();
    lock = Descriptor();

    const std::string room = room_attributes(facts.capacity);
    const bool is_held = withhold_memory(hold, reading);
    try {
        facts.around = read_what_can_harm(*reading.source, facts.host);
    } catch (const Error& error) {
        trace("{}", error.what());  // No figure of the report depends on it.
    }
    Findings harm = harm_findings(facts);
    Sent sent = summary_of(call, reading, harm, hold);

    if (!hold.trouble().empty()) reading.warn("state-unwritable", hold.trouble());
    if (call.stock_active) {
        reading.warn("stock-probe-active",
                     "a stock probe was executable again, as after an upgrade of OpenNebula");
        // oned may have taken the stock lines, so the watcher is to report again at once.
        sent.digest.clear();
    }
    for (auto& line : idle_settings(*reading.source, reading.settings, call.host_name))
        reading.warn("setting-without-effect", std::move(line));
    for (Findings* each : {&reading.findings, &harm}) mark_ignored(*each, reading.settings.ignore);
    const std::string status = status_of(reading.findings);
    trace("{} reports {} KiB under token '{}', with {} confirmation: {}", call.host_name,
          facts.capacity.memory.kib(), hold.token(),
          hold.answer().empty() || hold.awaits_word() ? "no whole and current" : "its", status);
    note_sent(call, sent);
    return as_template(facts.capacity, status) + room + use_attributes(facts, harm) +
           text_attribute("SLICEPROBE_ISOLCPUS", facts.capacity.reserved.ranges()) +
           text_attribute("SLICEPROBE_TIME", seconds_text(reading.now)) +
           text_attribute("SLICEPROBE_VERSION", version()) +
           text_attribute("SLICEPROBE_SHAPE", hold.token()) +
           text_attribute("SLICEPROBE_ANSWER", hold.answer()) +
           text_attribute("SLICEPROBE_HELD", is_held ? seconds_text(hold.memory().held_since) : "");
}

/// What a report would say now, and after how long it is to be repeated unchanged.
struct Glance {
    Sent sent;
    std::optional<std::chrono::seconds> repeat_after;
};

Glance glance_at_host(const ShimCall& call) {
    try {
        Reading reading{fleet_settings(call)};
        HomeShelf shelf(call);
        const Hold hold = reconcile_with_hold(call, shelf, reading);
        withhold_memory(hold, reading);
        Glance glance{summary_of(call, reading, harm_findings(reading.facts), hold)};
        const bool is_urgent =
            !hold.token().empty() && reading.now - hold.memory().held_since < time_of_urgency;
        if (hold.awaits_word()) glance.repeat_after = is_urgent ? between_urgent_repeats : between_repeats;
        return glance;
    } catch (const Error& error) {
        // `sync` never confirms the report of a failed probe, so it is repeated for as long as the probe
        // fails.
        return {summary_of(error), between_repeats};
    }
}

const char* reason_to_send(const Glance& now, const std::optional<Sent>& before) {
    if (!before) return "it has no note of its last report";
    if (before->digest != now.sent.digest) return "its report or its confirmation has changed";
    // A VM that starts can wait for the next period. `status` would take one that has ended for a VM that
    // oned does not count.
    if (!std::ranges::includes(now.sent.vms, before->vms)) return "a VM of its last report has ended";
    if (now.repeat_after && std::chrono::abs(now.sent.time - before->time) >= *now.repeat_after)
        return "oned is not known to have its report";
    return nullptr;
}

}  // namespace

std::string report_system(const ShimCall& call) {
    try {
        return system_section(call);
    } catch (const Error& error) {
        note_sent(call, summary_of(error));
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

    const Glance now = glance_at_host(call);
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
