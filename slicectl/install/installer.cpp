#include "slicectl/install/installer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/quoting.hpp"
#include "base/replace_file.hpp"
#include "base/write.hpp"
#include "parsers/settings/host_pattern.hpp"
#include "parsers/settings/settings_file.hpp"
#include "slicectl/fleet/hand_kept.hpp"
#include "slicectl/fleet/leaving.hpp"
#include "slicectl/fleet/updater.hpp"
#include "slicectl/install/migration.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

constexpr const char* settings_path = "etc/im/kvm-probes.d/sliceprobe.conf";
constexpr const char* canary_path = "im/sliceprobe/hosts";
constexpr const char* leaving_path = "im/sliceprobe/leaving";
constexpr const char* modes_path = "im/sliceprobe/modes";
constexpr std::array shim_paths{"/host/system/00-sliceprobe.sh", "/host/monitor/00-sliceprobe.sh",
                                "/vm/status/00-sliceprobe.sh"};
constexpr const char* shim_of_1_0 = "/host/system/zz-sliceprobe.sh";
constexpr mode_t execute_bits = 0111;

/// The modes that the stock probes had, by path. The shims read the file too.
using Modes = std::map<std::string, mode_t>;

Modes parse_modes(std::string_view text) {
    Modes modes;
    while (!text.empty()) {
        auto line = take_line(text);
        const std::string mode(take_word(line));
        modes[std::string(trim(line))] = std::strtoul(mode.c_str(), nullptr, 8) & ALLPERMS;
    }
    return modes;
}

void refuse_idle_patterns(const Canary& canary, const HostList& pool) {
    for (const auto& pattern : canary.patterns.value_or(std::vector<std::string>{})) {
        if (std::ranges::none_of(pool.hosts,
                                 [&](const OnedHost& host) { return host_matches(pattern, host.name); })) {
            throw Error({"--only"}, pattern, "oned has no such host");
        }
    }
}

}  // namespace

Installer::Installer(const Payload& payload, const Remotes& remotes, std::optional<Onehost> oned,
                     bool dry_run)
    : payload_(payload), remotes_(remotes), oned_(oned), dry_run_(dry_run), tree_(remotes, dry_run) {}

std::vector<std::string> Installer::probe_folders() const {
    std::vector<std::string> folders;
    for (const char* driver : Remotes::drivers) {
        auto folder = fmt::format("im/{}-probes.d", driver);
        if (is_folder(tree_.full(folder))) folders.push_back(std::move(folder));
    }
    return folders;
}

// The file may be a link into configuration management.
void Installer::put_settings(const std::string& text) {
    const auto mode = tree_.mode_of(settings_path);
    if (!mode) return tree_.put(settings_path, text, 0644);
    if (tree_.text_of(settings_path) == text) return;
    tree_.step("write " + remotes_.settings(),
               [&] { replace_file(std::filesystem::canonical(remotes_.settings()), text, *mode); });
}

// A shim runs the stock probes whether or not they are executable, so it goes in before they lose the bits.
void Installer::put_shims() {
    Modes modes = parse_modes(tree_.text_of(modes_path).value_or(""));
    std::vector<std::string> stock;
    for (const auto& folder : probe_folders()) {
        for (const char* probe : Remotes::replaced_probes) {
            const auto mode = tree_.mode_of(stock.emplace_back(folder + '/' + probe));
            if (mode && ((*mode & execute_bits) != 0 || !modes.contains(stock.back())))
                modes[stock.back()] = *mode;
        }
    }
    std::string text;
    for (const auto& [path, mode] : modes) text += fmt::format("{:04o} {}\n", mode, path);
    tree_.put(modes_path, text, 0644);
    for (const auto& folder : probe_folders()) {
        for (const char* shim : shim_paths) tree_.put(folder + shim, payload_.shim, 0755);
        tree_.remove(folder + shim_of_1_0);
    }
    for (const auto& path : stock) tree_.set_mode(path, tree_.mode_of(path).value_or(0) & ~execute_bits);
}

// Once the stock node lines win again, a wholly reserved node has memory and no CPU, on which oned aborts.
void Installer::release(const HostList& pool, const Canary& kept) const {
    for (const auto& host : pool.unreadable) {
        if (host.is_ours) throw Error(host.reason);
    }
    std::vector<PlannedUpdate> planned;
    for (const auto& host : pool.hosts) {
        if (host.is_ours() && !kept.includes(host.name)) planned.push_back({&host, release_of(host)});
    }
    if (!make_updates(*oned_, planned, {.dry_run = dry_run_})) {
        throw Error(
            "stopped, since not every reservation could be released; run this again when oned answers");
    }
}

void Installer::copy_to_hosts(const std::string& ids) const {
    std::vector<std::string> words{"onehost", "sync", "--force"};
    if (!ids.empty()) words.insert(words.begin() + 2, ids);
    tree_.step(fmt::format("run {}", fmt::join(words, " ")), [&] {
        try {
            run_program(words, std::chrono::hours(1), 64 * mebibyte);
        } catch (const Error& error) {
            complain("slicectl", error.what());
            print("Some hosts still have the probe. Run this again once they can be reached.\n");
        }
    });
}

void Installer::switch_canary(const Canary& canary, const HostList& pool) {
    auto leaving = typed_words(tree_.text_of(leaving_path).value_or(""));
    for (const auto& host : pool.hosts) {
        const auto id = std::to_string(host.id);
        if (host.is_ours() && !canary.includes(host.name) && std::ranges::count(leaving, id) == 0)
            leaving.push_back(id);
    }
    const std::string ids = fmt::to_string(fmt::join(leaving, ","));
    const bool turns_off = oned_ && !leaving.empty();
    if (turns_off) {
        tree_.put(leaving_path, ids + '\n', 0644);
        release(pool, canary);
    }
    if (canary.patterns) {
        tree_.put(canary_path, fmt::format("{}\n", fmt::join(*canary.patterns, "\n")), 0644);
    } else {
        tree_.remove(canary_path);
    }
    if (!turns_off) return;
    copy_to_hosts(ids);
    if (!dry_run_) erase_our_attributes(*oned_, canary, false);
    tree_.remove(leaving_path);
}

void Installer::install(const std::optional<Canary>& canary) {
    const auto folders = probe_folders();
    if (folders.empty())
        throw Error({remotes_.path + "/im"}, "has no kvm-probes.d, qemu-probes.d or lxc-probes.d");
    const bool is_upgrade = tree_.mode_of(folders.front() + shim_paths.front()).has_value();
    File settings = read_if_present(remotes_.settings(), settings_size_limit)
                        .value_or(File{remotes_.settings(), is_upgrade ? "" : payload_.settings});
    SettingsFile(settings).refuse_faults();

    // A reported ISOLCPUS overwrites a hand-kept one, so those are saved before any probe is in place.
    const Descriptor lock = oned_ && !dry_run_ ? oned_->lock() : Descriptor();
    HostList pool;
    try {
        if (oned_) pool = oned_->list();
    } catch (const Error& error) {
        throw Error(fmt::format(
            "{}. Nothing was changed, since hand-kept ISOLCPUS could not be read: start oned, or pass "
            "--offline if there are none",
            error.what()));
    }
    if (oned_ && canary) refuse_idle_patterns(*canary, pool);
    const std::string carried = sections_for_hand_kept(pool, settings);
    if (!carried.empty() && !settings.text.ends_with('\n')) settings.text += '\n';
    settings.text += carried;
    if (!settings.text.empty()) put_settings(settings.text);
    if (!carried.empty())
        print(fmt::format("{} to {}:{}\n", dry_run_ ? "would add" : "Added", printable(settings.path),
                          carried));

    // Shims that are there already must know the canary before any host leaves it. New ones must never lack
    // it.
    for (const auto& [name, text] : payload_.programs) tree_.put("im/sliceprobe/" + name, text, 0755);
    if (is_upgrade) put_shims();
    const Canary wanted = canary.value_or(Canary::read(remotes_));
    switch_canary(wanted, pool);
    if (!is_upgrade) put_shims();
    if (const auto migrated = without_shipped_state(settings.text); migrated != settings.text) {
        put_settings(migrated);
        print(
            fmt::format("The line 'state = /var/tmp/sliceprobe.state' {} from the settings: hosts now keep "
                        "their state in private.\n",
                        dry_run_ ? "would go" : "is gone"));
    }
    for (const std::string machine : {"x86_64", "aarch64"}) {
        if (!payload_.programs.contains("probe-" + machine)) {
            print(fmt::format("This build has no probe for {}: such hosts will be closed to new VMs.\n",
                              machine));
        }
    }
    if (dry_run_) return;
    const auto hosts = wanted.patterns ? fmt::to_string(fmt::join(*wanted.patterns, ", ")) : "all hosts";
    print(printable(fmt::format("Installed for {}. Now run, as oneadmin: onehost sync --force", hosts)) +
          '\n');
}

void Installer::uninstall() {
    const Canary no_host{std::vector<std::string>{}};
    const Descriptor lock = oned_ && !dry_run_ ? oned_->lock() : Descriptor();
    if (oned_) release(oned_->list(), no_host);

    const Modes modes = parse_modes(tree_.text_of(modes_path).value_or(""));
    for (const auto& folder : probe_folders()) {
        for (const char* probe : Remotes::replaced_probes) {
            // An upgrade of OpenNebula may have given the file a mode of its own since.
            const auto had = modes.find(folder + '/' + probe);
            if (had != modes.end() && (tree_.mode_of(had->first).value_or(0) & execute_bits) == 0)
                tree_.set_mode(had->first, had->second);
        }
    }
    for (const auto& folder : probe_folders()) {
        for (const char* shim : shim_paths) tree_.remove(folder + shim);
        tree_.remove(folder + shim_of_1_0);
    }
    if (const auto text = tree_.text_of(settings_path)) {
        if (text == payload_.settings ||
            without_shipped_state(*text) == without_shipped_state(payload_.settings_1_0)) {
            tree_.remove(settings_path);
        } else {
            print(printable("Kept your settings: " + remotes_.settings()) + '\n');
        }
    }
    tree_.remove_drafts(std::filesystem::path(settings_path).parent_path());
    tree_.remove_made_folders();
    tree_.remove("im/sliceprobe");
    if (oned_) copy_to_hosts("");
    if (dry_run_) return;
    // A report in between has set ISOLCPUS again, which any later update would apply.
    if (oned_) erase_our_attributes(*oned_, no_host, false);
    print(oned_ ? "Removed.\n"
                : "Removed. If the hosts still have it, run as oneadmin: slicectl sync --release "
                  "--include-errors && onehost sync --force\n");
}

}  // namespace sliceprobe
