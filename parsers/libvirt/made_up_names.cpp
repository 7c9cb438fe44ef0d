#include <fmt/format.h>

#include "parsers/libvirt/domain.hpp"
#include "parsers/libvirt/names.hpp"
#include "parsers/libvirt/qemu_command.hpp"

namespace sliceprobe {
namespace {

class Renamer {
public:
    std::string path(std::string_view rest) {
        std::string renamed;
        for (take_until(rest, '/'); !rest.empty();) renamed.append("/").append(folder(take_until(rest, '/')));
        return renamed;
    }

    /// The text of `/proc/PID/cgroup`.
    std::string memberships(std::string_view rest) {
        std::string renamed;
        while (!rest.empty()) {
            const auto line = take_until(rest, '\n');
            const auto start = line.substr(0, line.find('/'));
            const auto group = path(line.substr(start.size()));
            renamed.append(start).append(group.empty() ? "/" : group).append("\n");
        }
        return renamed;
    }

private:
    std::string_view folder(std::string_view real) {
        if (!is_folder_of_vm(real)) return real;
        if (const auto known = folders_.find(real); known != folders_.end()) return known->second;
        const bool is_counted = is_opennebulas_vm(vm_of_folder(real).value_or(""), real);
        // The numbers follow the order of the paths, so a recording of a recording has the same names.
        const auto made_up = fmt::format("vm{:04}{}", folders_.size() + 1, is_counted ? "" : "foreign");
        return folders_[std::string(real)] = real.ends_with(scope_end)
                                                 ? fmt::format("{}{}{}", scope_start, made_up, scope_end)
                                                 : fmt::format("qemu-{}{}", made_up, plain_end);
    }

    std::map<std::string, std::string, std::less<>> folders_;
};

// libvirt names its record of a VM after the full name, which only the command line has.
std::map<std::string, std::string> renamed_status_files(const Recording& recording, Renamer& renamer) {
    const auto file_of = [](std::string_view name) { return fmt::format("{}/{}.xml", status_folder, name); };
    std::map<std::string, std::string> files;
    for (const auto& [path, text] : recording.files) {
        const std::string renamed = path.starts_with("/proc/") ? "" : renamer.path(path);
        const auto made_up = renamed.ends_with("/cgroup.procs") ? vm_holding(renamed) : std::nullopt;
        if (!made_up) continue;
        files[file_of(vm_holding(path).value_or(""))] = file_of(*made_up);
        for (std::string_view pids = text; !pids.empty();) {
            const auto line = recording.files.find(fmt::format("/proc/{}/cmdline", take_word(pids)));
            if (line != recording.files.end())
                files[file_of(parse_qemu_command(line->second).name)] = file_of(*made_up);
        }
    }
    return files;
}

}  // namespace

Recording without_vm_names(Recording recording) {
    Renamer renamer;
    Recording renamed{.links = std::move(recording.links)};
    const auto status_files = renamed_status_files(recording, renamer);
    for (auto& [path, text] : recording.files) {
        if (path.starts_with(status_folder)) {
            if (const auto file = status_files.find(path); file != status_files.end())
                renamed.files[file->second] = std::move(text);
            continue;
        }
        if (path.starts_with("/proc/") && path.ends_with("/cmdline")) {
            QemuCommand command = parse_qemu_command(text);
            command.name.clear();
            text = command.text();
        }
        if (path.starts_with("/proc/") && path.ends_with("/cgroup")) text = renamer.memberships(text);
        renamed.files[renamer.path(path)] = std::move(text);
    }
    for (const auto& folder : recording.folders) renamed.folders.insert(renamer.path(folder));
    return renamed;
}

}  // namespace sliceprobe
