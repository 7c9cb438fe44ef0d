#include "parsers/libvirt/hook.hpp"

#include <fmt/format.h>

#include "model/host/vm.hpp"
#include "parsers/opennebula/notes.hpp"
#include "parsers/settings/host_settings.hpp"

namespace sliceprobe {
namespace {

bool is_linked(const FileSource& source) {
    const auto exists = [&](std::string_view path) {
        return source.read_redacted(std::string(path), mebibyte, [](const File&) { return std::string(); })
            .has_value();
    };
    try {
        return source.read_link(std::string(Hook::link)) == Hook::program && exists(Hook::program);
    } catch (const Denied&) {
        return exists(Hook::sign_of_link);
    }
}

// The library of release 6.5.0 is libvirt.so.0.6005.0.
bool libvirt_ignores_the_folder(const FileSource& source) {
    constexpr std::string_view start = "libvirt.so.0.";
    for (const char* folder : {"/usr/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"}) {
        const std::string file = source.read_link(fmt::format("{}/libvirt.so.0", folder)).value_or("");
        if (file.starts_with(start)) return std::strtoul(&file[start.size()], nullptr, 10) < 6005;
    }
    return false;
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
Hook hook_under(const File& settings) {
    Hook hook;
    try {
        SettingsFile file(settings);
        hook.settings_have_a_fault = !file.drop_faults().empty();
        for (const auto& section : file.sections()) {
            const auto line = section.assignments.find("overcommit");
            if (line != section.assignments.end() && !parse_switch(line->second.value, {}))
                hook.tests_the_sum = true;
        }
    } catch (const Error&) {
        hook.settings_have_a_fault = true;
    }
    return hook;
}

std::string settings_like(const File& settings) {
    const Hook hook = hook_under(settings);
    return fmt::format("{}{}", hook.tests_the_sum ? "overcommit = no\n" : "",
                       hook.settings_have_a_fault ? "a mistake\n" : "");
}

std::string record_without_names(const File& file) {
    HookRecord record = parse_note<HookRecord>(file.text).value_or(HookRecord{});
    std::erase_if(record.refusals, [](const Refusal& each) { return !opennebulas_id(each.vm); });
    return note_text(record);
}

}  // namespace

Hook read_hook(const FileSource& source) {
    Hook hook;
    try {
        if (is_linked(source)) {
            hook.state = Hook::State::in_force;  // Also if this user may not read its settings.
            if (const auto settings =
                    source.read_redacted(host_settings_file, settings_size_limit, settings_like))
                hook = hook_under(*settings);
            hook.daemon = daemon_awaited(source);
            hook.state = hook.daemon.empty() ? Hook::State::in_force : Hook::State::waiting;
            if (libvirt_ignores_the_folder(source)) hook.state = Hook::State::unseen;
        }
        if (const auto file =
                source.read_redacted(std::string(Hook::record_file), mebibyte, record_without_names))
            hook.record = parse_note<HookRecord>(file->text).value_or(HookRecord{});
    } catch (const Error&) {
        return hook;  // The hook runs as root, so what this user cannot read is no fault of it.
    }
    return hook;
}

}  // namespace sliceprobe
