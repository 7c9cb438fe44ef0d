#include "slicectl/install/installer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/quoting.hpp"
#include "base/waiting.hpp"
#include "base/write.hpp"
#include "model/phrases.hpp"
#include "slicectl/fleet/duties.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/fleet/spare.hpp"
#include "slicectl/fleet/times.hpp"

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

// The ids of the hosts outside the canary that have yet to lose the probe, with commas between. A release
// only empties CGROUP_SLICE, so a host that an earlier run did not finish is still among them.
std::string leaving_hosts(const Canary& canary, const HostList& listed) {
    std::vector<std::uint64_t> ids;
    for (const auto& host : listed.hosts) {
        if (std::ranges::count(host.our_attributes, "CGROUP_SLICE") != 0 && !canary.includes(host.name))
            ids.push_back(host.id);
    }
    return fmt::to_string(fmt::join(ids, ","));
}

HostList hosts_before_install(const Onehost& oned) {
    try {
        return oned.list();
    } catch (const Error& error) {
        throw Error(fmt::format(
            "{}. Nothing was changed, since hand-kept ISOLCPUS could not be read: start oned, or pass "
            "--offline if there are none",
            error.what()));
    }
}

// A reported ISOLCPUS overwrites a hand-kept one, so those go into the settings before any probe is in place.
// Returns the sections that it has added.
std::string carry_hand_kept(const HostList& listed, const Choices& choices, File& settings) {
    std::string carried = sections_for_hand_kept(listed, settings);
    if (carried.empty()) return carried;
    if (choices.settings) {
        print(carried);
        throw Error({settings.path},
                    "lacks the sections above, without which hand-kept ISOLCPUS would be lost");
    }
    settings.text += (settings.text.ends_with('\n') ? "" : "\n") + carried;
    return carried;
}

struct Installer {
    const Payload& payload;
    const Remotes& remotes;
    const Choices& choices;
    const Onehost& oned;
    Outlet& outlet;
    bool dry_run = outlet.is_dry_run();
    Descriptor lock =
        dry_run ? Descriptor() : lock_for("install", remotes.path, times::for_another_installer);
    Machine tree{remotes.path, drafts_folder(remotes)};
    Spare spare{remotes};
    FleetSettings present{remotes};
    ListsOfBefore before{spare.before, present.file};

    void stop_on_failure(const char* message = "stopped; run this again to finish") const {
        if (outlet.has_failed()) throw Error(message);
    }

    void keep(const std::string& path, const std::optional<std::string>& text, const char* what) const {
        keep_spare(path, text, what, outlet);
        stop_on_failure();
    }

    void put(const File& settings, const Canary& canary) {
        outlet.execute(work_to_install(tree, payload, settings.text, canary), tree);
        keep(spare.canary, canary.text(), "the canary");
        keep(spare.settings, settings.text, "the settings");
    }

    // It holds the timer's lock for no longer than this, since the timer guards oned while the hosts are
    // synced.
    void update_hosts_outside(const Canary& kept,
                              const std::function<HostUpdate(const OnedHost&)>& update_of) const {
        const Descriptor timers_lock = dry_run ? Descriptor() : oned.lock();
        const HostList listed = oned.list();
        for (const auto& host : listed.unreadable) {
            if (host.is_ours()) throw Error(host.fault);
        }
        std::vector<PlannedUpdate> planned;
        for (const auto& host : listed.hosts) {
            if (!kept.includes(host.name)) planned.push_back({&host, update_of(host)});
        }
        outlet.execute(planned);
    }

    // Once the stock node lines win again, a wholly reserved node has memory and no CPU, on which oned
    // aborts.
    void release(const Canary& kept) const {
        update_hosts_outside(kept, [&](const OnedHost& host) {
            return host.is_ours() ? release_of(host, before.of(host)) : HostUpdate{};
        });
        stop_on_failure(
            "stopped, since not every reservation could be released; run this again when oned answers");
    }

    // Gives these hosts the tree, or all hosts if `ids` is empty. A report since the release may have set
    // ISOLCPUS again, so the erasure releases them once more.
    void take_probe_from_hosts(const std::string& ids, const Canary& kept) const {
        std::vector<std::string> words{"onehost", "sync", "--force"};
        if (!ids.empty()) words.insert(words.begin() + 2, ids);
        try {
            outlet.run(words, times::for_a_sync_of_hosts);
        } catch (const Error& error) {
            throw Error(std::string(error.what()) +
                        ". Some hosts still have the probe, so the timer goes on guarding oned. "
                        "Run this again once they can be reached, or are set offline");
        }
        update_hosts_outside(kept, [&](const OnedHost& host) { return erasure_of(host, before.of(host)); });
        stop_on_failure("not every host has lost our attributes; run this again when oned answers");
    }

    void say_what_was_installed(const Canary& canary, bool some_have_left) const {
        if (some_have_left && !dry_run)
            print(
                "oned shows the stock totals of the hosts that left with their next report, within 10 "
                "minutes.\n");
        for (const std::string machine : {"x86_64", "aarch64"}) {
            if (!payload.programs.contains("probe-" + machine))
                print(fmt::format("This build has no probe for {}: such hosts will be closed to new VMs.\n",
                                  machine));
        }
        if (dry_run) return;
        const auto hosts = canary.patterns ? fmt::to_string(fmt::join(*canary.patterns, ", ")) : "all hosts";
        print(
            fmt::format("Installed for {}. Now run, as oneadmin: onehost sync --force\n", printable(hosts)));
    }

    File settings_to_install(bool was_installed) const {
        if (choices.settings) return *choices.settings;
        if (auto lost = was_installed ? lost_settings(remotes) : std::nullopt) return std::move(*lost);
        return read_if_present(remotes.settings(), settings_size_limit)
            .value_or(File{remotes.settings(), payload.settings});
    }

    void install() {
        HostList listed = choices.offline ? HostList{} : hosts_before_install(oned);
        const bool has_our_folder = is_folder(remotes.ours());
        const bool was_installed =
            choices.refreshes || has_our_folder || std::ranges::any_of(listed.hosts, &OnedHost::is_ours);
        const bool tree_was_replaced = was_installed && !has_our_folder && spare.exists();
        const Canary had = tree_was_replaced ? Canary::read(spare.canary) : present.canary;
        const Canary wanted = choices.canary.value_or(had);

        File settings = settings_to_install(was_installed);
        const SettingsFile checked(settings);
        checked.refuse_faults();
        for (const auto& doubt : checked.doubts(SettingsRole::fleet))
            complain("slicectl", "warning: " + doubt);
        if (!choices.offline && choices.canary) refuse_idle_patterns(wanted, listed);
        const std::string carried = carry_hand_kept(listed, choices, settings);
        if (!choices.offline) {
            add_what_else_oned_knows(oned, dry_run, listed.hosts);
            warn_of_surprises(listed, wanted, checked);
            if (dry_run) print(preview_of(listed.hosts, wanted, SettingsFile(settings), payload, before));
            before.add(listed);
            keep(spare.before, before.text(), "the hand-kept ISOLCPUS");
        }

        // The hosts that leave stay in the canary until they are released.
        const std::string leaving = leaving_hosts(wanted, listed);
        put(settings, !leaving.empty() && has_shims(tree) ? had : wanted);
        if (!carried.empty())
            print(fmt::format("{} to {}:{}\n", dry_run ? "would add" : "Added", printable(remotes.settings()),
                              carried));
        if (!leaving.empty()) {
            release(wanted);
            put(settings, wanted);
            take_probe_from_hosts(leaving, wanted);
        }
        say_what_was_installed(wanted, !leaving.empty());
    }

    void uninstall() {
        const Canary no_host{std::vector<std::string>{}};
        if (!choices.offline) {
            release(no_host);
            block_drs_on_closed({}, oned, remotes, outlet);
            stop_on_failure();
        }
        keep(spare.canary, std::nullopt, "the canary");
        keep(spare.settings, std::nullopt, "the settings");
        outlet.execute(work_to_uninstall(tree, payload), tree);
        if (const auto kept = tree.file(Remotes{}.settings()); kept && kept->text != payload.settings)
            print(printable("Kept your settings: " + remotes.settings()) + '\n');
        if (!choices.offline) {
            take_probe_from_hosts("", no_host);
            withdraw_announcement(remotes, outlet);
            stop_on_failure();
            // The timer may have written into our folder while it was being removed.
            outlet.execute(work_to_uninstall(tree, payload), tree);
        }
        keep(spare.before, std::nullopt, "the hand-kept ISOLCPUS");
    }
};

}  // namespace

void run_installer(const Payload& payload, const Remotes& remotes, const Choices& choices,
                   const Onehost& oned, Outlet& outlet) {
    Installer installer{payload, remotes, choices, oned, outlet};
    if (choices.refreshes && !has_shims(installer.tree) && !installer.spare.exists())
        return print("sliceprobe is not in the remotes tree, so there is nothing to refresh.\n");
    choices.uninstalls ? installer.uninstall() : installer.install();
    installer.stop_on_failure();
}

}  // namespace sliceprobe
