#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/quoting.hpp"
#include "base/write.hpp"
#include "parsers/settings/host_settings.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/fleet/onehost.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

constexpr std::array settings_options{
    OptionSpec{"config", "FILE", "the file to check (default: the one in the remotes tree)"},
    OptionSpec{"offline", nullptr, "do not ask oned for the names of the hosts"},
    remotes_option,
    timeout_option,
};

std::string lines_text(const std::map<std::string_view, SettingsFile::Assignment>& lines) {
    std::string text;
    for (const auto& [key, line] : lines)
        text += printable(fmt::format("  {} = {}  # line {}", key, line.value, line.line)) + '\n';
    return text.empty() ? "  the defaults\n" : text;
}

std::string by_section(const SettingsFile& file) {
    std::string text;
    for (const auto& section : file.sections()) {
        text += section.line == 0
                    ? "Every host:\n"
                    : printable(fmt::format("Hosts that match {}:", section.patterns.front())) + '\n';
        text += lines_text(section.assignments);
    }
    return text;
}

// Hosts that get the same lines stand together.
std::string by_host(const SettingsFile& file, const std::vector<std::string>& hosts, bool are_all) {
    std::map<std::vector<std::size_t>, std::vector<std::string>> groups;
    for (const auto& host : hosts) groups[file.sections_for(host)].push_back(host);
    std::string text;
    for (const auto& [positions, names] : groups) {
        text += printable(fmt::format("{}:", fmt::join(names, ", "))) + '\n' +
                lines_text(file.lines_for(names.front()));
    }
    if (!are_all) return text;
    for (const auto* section : file.unused_sections(hosts)) {
        text += printable(fmt::format("No host matches [host {}] on line {}.", section->patterns.front(),
                                      section->line)) +
                '\n';
    }
    return text;
}

int run_settings(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    const SettingsFile file(
        read_named_file(line.value("config").value_or(remotes_of(line).settings()), settings_size_limit));
    bool sound = true;
    for (const auto& section : file.sections()) {
        for (const auto& fault : section.faults) complain("slicectl", fault);
        sound = sound && section.faults.empty();
    }
    if (!sound) return exit_trouble;
    const bool is_a_hosts = line.value("config") == host_settings_file;
    for (const auto& doubt : file.doubts(is_a_hosts ? SettingsRole::host : SettingsRole::fleet))
        complain("slicectl", "warning: " + doubt);

    std::vector<std::string> hosts(line.words().begin() + 1, line.words().end());
    const bool asks_oned = hosts.empty() && !line.has("offline") && find_program("onehost");
    if (asks_oned)
        std::ranges::transform(Onehost(line).list().hosts, std::back_inserter(hosts), &OnedHost::name);
    print(hosts.empty() ? by_section(file) : by_host(file, hosts, asks_oned));
    return 0;
}

}  // namespace

const Subcommand settings_command{"settings",
                                  "check a settings file, and show what each host gets",
                                  "slicectl settings [OPTIONS] [HOST...]",
                                  "  slicectl settings\n  slicectl settings --config draft.conf gpu-7\n",
                                  settings_options,
                                  run_settings,
                                  true};

}  // namespace sliceprobe
