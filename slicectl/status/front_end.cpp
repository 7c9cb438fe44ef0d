#include "slicectl/status/front_end.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "parsers/settings/dialect.hpp"
#include "parsers/settings/settings_file.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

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

void read_sections(const File& file, const std::vector<HostStatus>& hosts, FrontEnd& front_end) {
    const SettingsFile settings(file);
    front_end.idle_settings = settings.idle_lines(SettingsRole::fleet);
    std::vector<bool> used(settings.sections().size());
    used.front() = true;
    for (const auto& each : hosts) {
        for (const auto position : settings.sections_for(each.host->name)) used[position] = true;
    }
    for (std::size_t i = 0; i < used.size(); ++i) {
        const auto& section = settings.sections()[i];
        if (!section.faults.empty()) throw Error(section.faults.front());
        if (!used[i])
            front_end.unused_sections.push_back(
                fmt::format("{}:{}: [host {}]", file.path, section.line, section.patterns.front()));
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

FrontEnd read_front_end(const Remotes& remotes, const std::vector<HostStatus>& hosts) {
    FrontEnd front_end;
    read_timer(front_end);
    if (!is_folder(remotes.path + "/im")) return front_end;
    try {
        if (const auto file = read_if_present(remotes.settings(), settings_size_limit))
            read_sections(*file, hosts, front_end);
    } catch (const Error& error) {
        front_end.settings_fault = error.what();
    }
    front_end.active_stock_probe = executable_stock_probe(remotes);
    return front_end;
}

}  // namespace sliceprobe
