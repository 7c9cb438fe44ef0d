#include "parsers/libvirt/hook.hpp"

#include <fmt/format.h>

#include "parsers/settings/host_settings.hpp"

namespace sliceprobe {
namespace {

bool is_linked(const FileSource& source) {
    const auto nothing = [](const File& /*file*/) { return std::string(); };
    return source.read_link(std::string(Hook::link)) == Hook::program &&
           source.read_redacted(std::string(Hook::program), mebibyte, nothing);
}

// Each line of the note is a daemon's name and the process id that it had.
std::string daemon_awaited(const FileSource& source) {
    const File note = source.read(std::string(Hook::note)).value_or(File{});
    for (std::string_view rest = note.text; !rest.empty();) {
        auto line = take_line(rest);
        const auto daemon = take_word(line);
        if (daemon != "libvirtd" && daemon != "virtqemud") continue;
        const auto pid = source.read(fmt::format("/run/{}.pid", daemon));
        if (pid && pid->value() == trim(line)) return std::string(daemon);
    }
    return {};
}

// Any section may be this host's, so `overcommit` counts in each.
Hook::State state_under(const File& settings) {
    try {
        const SettingsFile file(settings);
        file.refuse_faults();
        for (const auto& section : file.sections()) {
            const auto line = section.assignments.find("overcommit");
            if (line != section.assignments.end() && parse_switch(line->second.value, {}))
                return Hook::State::permissive;
        }
        return Hook::State::in_force;
    } catch (const Error&) {
        return Hook::State::unsettled;
    }
}

std::string settings_that_give(Hook::State state) {
    if (state == Hook::State::unsettled) return "a mistake\n";
    return state == Hook::State::permissive ? "overcommit = yes\n" : "";
}

}  // namespace

Hook read_hook(const FileSource& source) {
    try {
        if (!is_linked(source)) return {};
        if (std::string daemon = daemon_awaited(source); !daemon.empty())
            return {Hook::State::waiting, std::move(daemon)};
        const auto settings =
            source.read_redacted(host_settings_file, settings_size_limit,
                                 [](const File& file) { return settings_that_give(state_under(file)); });
        return {settings ? state_under(*settings) : Hook::State::in_force};
    } catch (const Error&) {
        return {};
    }
}

}  // namespace sliceprobe
