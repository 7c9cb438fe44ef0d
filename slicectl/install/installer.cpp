#include "slicectl/install/installer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/lock.hpp"
#include "base/quoting.hpp"
#include "base/write.hpp"
#include "model/findings/phrases.hpp"
#include "model/oned/granted.hpp"
#include "parsers/settings/host_pattern.hpp"
#include "parsers/settings/settings_file.hpp"
#include "slicectl/fleet/announcement.hpp"
#include "slicectl/fleet/drs.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/fleet/hand_kept.hpp"
#include "slicectl/install/preview.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

void refuse_idle_patterns(const Canary& canary, const HostList& listed) {
    for (const auto& pattern : canary.patterns.value_or(std::vector<std::string>{})) {
        if (std::ranges::none_of(listed.hosts,
                                 [&](const OnedHost& host) { return host_matches(pattern, host.name); })) {
            throw Error({"--only"}, pattern, "oned has no such host");
        }
    }
}

// An installation does without these, since only its warnings need them.
void add_what_else_oned_knows(const Onehost& oned, bool with_vms, std::vector<OnedHost>& hosts) {
    try {
        if (hosts.empty()) return;
        follow_clusters(hosts, oned.clusters());
        if (with_vms) assign_vms(hosts, oned.vms());
    } catch (const Error& error) {
        complain("slicectl", fmt::format("warning: {}, so not all was checked", error.what()));
    }
}

void warn_of_surprises(const HostList& listed, const Canary& canary, const SettingsFile& settings) {
    std::map<std::string, std::vector<std::string>> twice;
    for (const auto& host : listed.hosts) {
        if (!canary.includes(host.name)) continue;
        const auto finding = mostly_hugepages_in(host);
        if (finding && settings.for_host(host.name).policy.strands_pages())
            complain("slicectl",
                     "warning: " + about_host(host, finding->evidence + ". " + finding->choices.front()));
        for (const auto& each : double_reservations_on(host)) twice[each.evidence].push_back(host.name);
    }
    for (const auto& [evidence, hosts] : twice) {
        complain("slicectl", fmt::format("warning: {}, which counts twice on {}. Once a host has the probe, "
                                         "give it a 0 of its own; 'slicectl status' has the command",
                                         evidence, first_few(hosts)));
    }
}

// A release makes a host no longer ours in oned, so the tree remembers which have yet to lose the probe.
std::string with_hosts_outside(std::vector<std::string> ids, const Canary& canary, const HostList& listed) {
    for (const auto& host : listed.hosts) {
        const auto id = std::to_string(host.id);
        if (host.is_ours() && !canary.includes(host.name) && std::ranges::count(ids, id) == 0)
            ids.push_back(id);
    }
    return fmt::to_string(fmt::join(ids, ","));
}

}  // namespace

Installer::Installer(const Payload& payload, const Remotes& remotes, std::optional<Onehost> oned,
                     bool dry_run)
    : payload_(payload),
      remotes_(remotes),
      oned_(oned),
      spare_(remotes),
      before_(remotes),
      steps_(dry_run),
      tree_(remotes.path, drafts_folder(remotes)),
      lock_(dry_run ? Descriptor() : lock_for("install", remotes.path, std::chrono::seconds(60))) {}

HostList Installer::hosts_before_install() const {
    try {
        return oned_ ? oned_->list() : HostList{};
    } catch (const Error& error) {
        throw Error(fmt::format(
            "{}. Nothing was changed, since hand-kept ISOLCPUS could not be read: start oned, or pass "
            "--offline if there are none",
            error.what()));
    }
}

void Installer::put(const Installation& installation) {
    steps_.take(work_to_install(tree_, payload_, installation), tree_);
    steps_.take(spare_.changes_towards(installation.settings, installation.canary));
}

// The timer's lock is held for no longer than this, since the timer guards oned while the hosts are synced.
void Installer::update_hosts_outside(const Canary& kept,
                                     const std::function<HostUpdate(const OnedHost&)>& update_of,
                                     const char* failure) const {
    const Descriptor lock = steps_.is_dry_run() ? Descriptor() : oned_->lock();
    const HostList listed = oned_->list();
    for (const auto& host : listed.unreadable) {
        if (host.is_ours) throw Error(host.reason);
    }
    std::vector<PlannedUpdate> planned;
    for (const auto& host : listed.hosts) {
        if (!kept.includes(host.name)) planned.push_back({&host, update_of(host)});
    }
    Outlet outlet(*oned_, steps_.is_dry_run());
    outlet.execute(planned);
    if (outlet.has_failed()) throw Error(fmt::format("{}; run this again when oned answers", failure));
}

// Once the stock node lines win again, a wholly reserved node has memory and no CPU, on which oned aborts.
void Installer::release(const Canary& kept) const {
    update_hosts_outside(
        kept,
        [&](const OnedHost& host) {
            return host.is_ours() ? release_of(host, before_.of(host)) : HostUpdate{};
        },
        "stopped, since not every reservation could be released");
}

void Installer::copy_to_hosts(const std::string& ids) const {
    std::vector<std::string> words{"onehost", "sync", "--force"};
    if (!ids.empty()) words.insert(words.begin() + 2, ids);
    if (steps_.is_dry_run()) return print(fmt::format("would run {}\n", fmt::join(words, " ")));
    try {
        run_program(words, std::chrono::hours(1), 64 * mebibyte);
    } catch (const Error& error) {
        throw Error(std::string(error.what()) +
                    ". Some hosts still have the probe, so the timer goes on guarding oned. "
                    "Run this again once they can be reached, or are set offline");
    }
}

// A report since the release has set ISOLCPUS again, which any later update would apply.
void Installer::erase_attributes(const Canary& kept) const {
    update_hosts_outside(
        kept, [&](const OnedHost& host) { return erasure_of(host, before_.of(host)); },
        "not every host has lost our attributes");
}

void Installer::say_what_was_installed(const Canary& canary) const {
    for (const std::string machine : {"x86_64", "aarch64"}) {
        if (!payload_.programs.contains("probe-" + machine)) {
            print(fmt::format("This build has no probe for {}: such hosts will be closed to new VMs.\n",
                              machine));
        }
    }
    if (steps_.is_dry_run()) return;
    const auto hosts = canary.patterns ? fmt::to_string(fmt::join(*canary.patterns, ", ")) : "all hosts";
    print(printable(fmt::format("Installed for {}. Now run, as oneadmin: onehost sync --force", hosts)) +
          '\n');
}

File Installer::settings_to_install(const Choices& choices, bool was_installed) const {
    if (choices.settings) return *choices.settings;
    if (auto lost = was_installed ? spare_.lost_settings() : std::nullopt) return std::move(*lost);
    return read_if_present(remotes_.settings(), settings_size_limit)
        .value_or(File{remotes_.settings(), payload_.settings});
}

void Installer::install(const Choices& choices) {
    HostList listed = hosts_before_install();
    const bool was_installed =
        is_folder(remotes_.ours()) || std::ranges::any_of(listed.hosts, &OnedHost::is_ours);
    install(choices, std::move(listed), was_installed);
}

void Installer::refresh() {
    if (has_shims(tree_) || spare_.exists()) return install({}, {}, true);
    print("sliceprobe is not in the remotes tree, so there is nothing to refresh.\n");
}

void Installer::install(const Choices& choices, HostList listed, bool was_installed) {
    File settings = settings_to_install(choices, was_installed);
    const SettingsFile present(settings);
    present.refuse_faults();
    for (const auto& doubts : {present.doubts(), present.idle_lines(SettingsRole::fleet)}) {
        for (const auto& doubt : doubts) complain("slicectl", "warning: " + doubt);
    }
    if (oned_ && choices.canary) refuse_idle_patterns(*choices.canary, listed);

    // A reported ISOLCPUS overwrites a hand-kept one, so those are saved before any probe is in place.
    const std::string carried = sections_for_hand_kept(listed, settings);
    if (!carried.empty() && choices.settings) {
        print(carried);
        throw Error({settings.path},
                    "lacks the sections above, without which hand-kept ISOLCPUS would be lost");
    }
    if (!carried.empty() && !settings.text.ends_with('\n')) settings.text += '\n';
    settings.text += carried;

    const bool was_replaced = was_installed && !is_folder(remotes_.ours()) && spare_.exists();
    const Canary had = was_replaced ? spare_.canary() : Canary::read(remotes_);
    const Canary wanted = choices.canary.value_or(had);
    if (oned_) add_what_else_oned_knows(*oned_, steps_.is_dry_run(), listed.hosts);
    warn_of_surprises(listed, wanted, present);
    if (oned_ && steps_.is_dry_run())
        print(preview_of(listed.hosts, wanted, SettingsFile(settings), payload_, before_));
    if (oned_) {
        before_.add(listed);
        steps_.take(spare_.changes_towards_lists(before_.text()));
    }
    const std::string leaving = with_hosts_outside(leaving_hosts(tree_), wanted, listed);
    const bool turns_off = oned_ && !leaving.empty();
    put({settings.text, turns_off && has_shims(tree_) ? had : wanted, leaving});
    if (!carried.empty()) {
        print(fmt::format("{} to {}:{}\n", steps_.is_dry_run() ? "would add" : "Added",
                          printable(remotes_.settings()), carried));
    }
    if (turns_off) {
        release(wanted);
        put({settings.text, wanted, leaving});
        copy_to_hosts(leaving);
        erase_attributes(wanted);
        put({settings.text, wanted});
        if (!steps_.is_dry_run())
            print(
                "oned shows the stock totals of the hosts that left with their next report, within 10 "
                "minutes.\n");
    }
    say_what_was_installed(wanted);
}

void Installer::with_outlet(const std::function<void(Outlet&)>& work) const {
    Outlet outlet(*oned_, steps_.is_dry_run());
    work(outlet);
    if (outlet.has_failed()) throw Error("stopped; run this again to finish");
}

void Installer::uninstall() {
    const Canary no_host{std::vector<std::string>{}};
    if (oned_) release(no_host);
    if (oned_) with_outlet([&](Outlet& outlet) { block_drs_on_closed({}, *oned_, remotes_, outlet); });
    steps_.take(spare_.changes_towards(std::nullopt, {}));
    steps_.take(work_to_uninstall(tree_, payload_), tree_);
    if (const auto kept = tree_.file(Remotes{}.settings()); kept && kept->text != payload_.settings)
        print(printable("Kept your settings: " + remotes_.settings()) + '\n');
    if (!oned_) return steps_.take(spare_.changes_towards_lists(std::nullopt));
    copy_to_hosts("");
    erase_attributes(no_host);
    with_outlet([&](Outlet& outlet) { withdraw_announcement(remotes_, outlet); });
    steps_.take(spare_.changes_towards_lists(std::nullopt));
    // The timer may have written into our folder while it was being removed.
    steps_.take(work_to_uninstall(tree_, payload_), tree_);
}

}  // namespace sliceprobe
