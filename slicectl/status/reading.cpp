#include "slicectl/status/reading.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "base/waiting.hpp"
#include "model/fleet/books.hpp"
#include "parsers/opennebula/notes.hpp"
#include "parsers/settings/dialect.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

bool has_same_books(const OnedHost& one, const OnedHost& other) {
    return one.vm_ids == other.vm_ids && one.allocated_memory == other.allocated_memory &&
           one.nodes == other.nodes;
}

// oned lists hosts and VMs at different moments, and a VM that comes or goes in between looks like a fault.
// So a host whose books seem wrong is read again, until it is the same before and after a list of the VMs.
void read_again_where_in_doubt(const Onehost& onehost, std::vector<OnedHost>& hosts) {
    constexpr int most_rereadings = 3;
    std::map<std::uint64_t, OnedHost*> doubted;
    const auto judge = [&](OnedHost& host) {
        if (host.is_ours() && books_seem_wrong(host)) doubted.emplace(host.id, &host);
    };
    std::ranges::for_each(hosts, judge);
    for (int round = 0; round < most_rereadings && !doubted.empty(); ++round) {
        const auto before = std::exchange(doubted, {});
        std::vector<OnedHost> changed = onehost.list().hosts;
        std::erase_if(changed, [&](const OnedHost& host) {
            return !before.contains(host.id) || has_same_books(host, *before.at(host.id));
        });
        if (!changed.empty()) assign_vms(changed, onehost.vms());
        for (const auto& host : changed) judge(*before.at(host.id) = host);
    }
}

void add_vms(const Onehost& onehost, Fleet& fleet) {
    const auto vms = onehost.vms();
    assign_vms(fleet.hosts, vms);
    fleet.pending_vms = std::ranges::count(vms, OnedVm::State::pending, &OnedVm::state);
}

// The `EMULATOR_CPUS` in the settings of OpenNebula's KVM driver, if this machine has them.
std::string read_emulator_cpus(const Remotes& remotes) {
    const std::string etc = remotes.path == "/var/lib/one/remotes" ? "/etc/one" : remotes.path + "/../../etc";
    try {
        for (const auto& line :
             parse_dialect(read_if_present(etc + "/vmm_exec/vmm_exec_kvm.conf", mebibyte).value_or(File{}))) {
            if (line.key == "emulator-cpus") return line.value;
        }
    } catch (const Error&) {
        return {};  // Only oneadmin may read them.
    }
    return {};
}

void read_timer(FrontEnd& front_end) {
    try {
        auto timer = unit_properties("sliceprobe-sync.timer", "LoadState,ActiveState");
        if (timer["LoadState"] != "loaded" && timer["LoadState"] != "masked") return;
        front_end.timer_state = timer["ActiveState"];
        front_end.timer_result = unit_properties("sliceprobe-sync.service", "Result")["Result"];
    } catch (const Error&) {
        return;  // No systemd here.
    }
}

std::string executable_stock_probe(const Remotes& remotes) {
    for (const char* driver : Remotes::drivers) {
        const auto folder = fmt::format("{}/im/{}-probes.d/", remotes.path, driver);
        struct stat status {};
        if (::stat((folder + "vm/status/00-sliceprobe.sh").c_str(), &status) != 0) continue;
        for (const char* probe : Remotes::replaced_probes) {
            if (::stat((folder + probe).c_str(), &status) == 0 && (status.st_mode & 0111) != 0)
                return folder + probe;
        }
    }
    return {};
}

}  // namespace

Fleet read_fleet(const Onehost& onehost, const Remotes& remotes, const FleetSettings& settings) {
    HostList listed = onehost.list();
    Fleet fleet{.hosts = std::move(listed.hosts), .emulator_cpus = read_emulator_cpus(remotes)};
    try {
        add_vms(onehost, fleet);
        read_again_where_in_doubt(onehost, fleet.hosts);
    } catch (const Error& error) {
        for (auto& host : fleet.hosts) host.vms.clear();
        fleet.vms_trouble = error.what();
    }
    // Without its slice, a host is passed over by the rules that need its report.
    for (auto& host : listed.unreadable) fleet.hosts.emplace_back(std::move(host)).slice.clear();
    fleet.clusters = onehost.clusters();
    follow_clusters(fleet.hosts, fleet.clusters);
    fleet.now = seconds_now();
    for (const auto& host : fleet.hosts) {
        const std::string file = remotes.confirmation(host.id);
        const HostRecord record = read_note<HostRecord>(file).value_or(HostRecord{});
        fleet.notes[host.id] = {!settings.canary.includes(host.name),
                                settings.file.for_host(host.name).policy.strands_pages(), record.failure,
                                settings.rename_of(host, record.name), file};
    }
    try {
        fleet.on_hosts = remotes_on_hosts(remotes);
    } catch (const Error&) {
        fleet.on_hosts = {Remotes::on_hosts};  // Only oneadmin may read oned's configuration.
    }
    return fleet;
}

FrontEnd read_front_end(const Onehost& onehost, const Remotes& remotes, const FleetSettings& settings,
                        const Fleet& fleet) {
    FrontEnd front_end{.settings_fault = settings.fault,
                       .idle_settings = settings.file.idle_lines(SettingsRole::fleet),
                       .active_stock_probe = executable_stock_probe(remotes),
                       .vms_trouble = fleet.vms_trouble,
                       .zones = onehost.zones()};
    read_timer(front_end);
    if (!settings.fault.empty()) return front_end;
    std::vector<std::string> names;
    std::ranges::transform(fleet.hosts, std::back_inserter(names), &OnedHost::name);
    for (const auto* section : settings.file.unused_sections(names)) {
        front_end.unused_sections.push_back(
            fmt::format("{}:{}: [host {}]", remotes.settings(), section->line, section->patterns.front()));
    }
    return front_end;
}

}  // namespace sliceprobe
