#include "parsers/libvirt/names.hpp"

#include <fmt/format.h>
#include <charconv>

#include "base/text.hpp"
#include "parsers/libvirt/qemu_command.hpp"
#include "parsers/libvirt/status_file.hpp"

namespace sliceprobe {
namespace {

constexpr std::string_view scope_start = "machine-qemu\\x2d";
constexpr std::string_view scope_end = ".scope";
constexpr std::string_view plain_end = ".libvirt-qemu";

std::string without_unit_escapes(std::string_view text) {
    std::string plain;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto digits = text.substr(std::min(i + 2, text.size()), 2);
        unsigned char code = 0;
        const bool escape = text.substr(i).starts_with("\\x") && digits.size() == 2 &&
                            std::from_chars(digits.begin(), digits.end(), code, 16).ptr == digits.end();
        plain += escape ? static_cast<char>(code) : text[i];
        if (escape) i += 3;
    }
    return plain;
}

bool is_numbered(std::string_view name, std::string_view start) {
    return name.starts_with(start) && name.size() > start.size() &&
           name.find_first_not_of("0123456789", start.size()) == std::string_view::npos;
}

class Renamer {
public:
    std::string path(std::string_view rest) {
        std::string renamed;
        for (take_until(rest, '/'); !rest.empty();) {
            const std::string folder(take_until(rest, '/'));
            renamed += '/';
            const auto name = vm_of_folder(folder);
            if (!name) {
                renamed += folder;
                continue;
            }
            // A recording of a recording keeps its names, since they sort as they were given out.
            const auto number = numbers_.try_emplace(folder, numbers_.size() + 1).first->second;
            const auto made_up =
                fmt::format("vm{:04}{}", number, is_opennebulas_vm(*name, folder) ? "" : "foreign");
            renamed += folder.ends_with(scope_end) ? fmt::format("{}{}{}", scope_start, made_up, scope_end)
                                                   : fmt::format("qemu-{}{}", made_up, plain_end);
        }
        return renamed;
    }

    /// The VM's made-up name, if `path` lies in a VM's cgroup.
    std::optional<std::string> name_in(std::string_view path) {
        const std::string renamed = this->path(path);
        for (std::string_view rest = renamed; !rest.empty();) {
            if (auto name = vm_of_folder(take_until(rest, '/'))) return name;
        }
        return std::nullopt;
    }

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
    std::map<std::string, std::size_t> numbers_;
};

// libvirt names its record of a VM after the full name, which only the command line has.
std::map<std::string, std::string> renamed_status_files(const Recording& recording, Renamer& renamer) {
    const auto file_of = [](std::string_view name) { return fmt::format("{}/{}.xml", status_folder, name); };
    std::map<std::string, std::string> files;
    for (const auto& [path, text] : recording.files) {
        const auto made_up = path.starts_with("/proc/") ? std::nullopt : renamer.name_in(path);
        if (!made_up || !path.ends_with("/cgroup.procs")) continue;
        for (std::string_view rest = path; !rest.empty();) {
            if (const auto name = vm_of_folder(take_until(rest, '/')))
                files[file_of(*name)] = file_of(*made_up);
        }
        for (std::string_view pids = text; !pids.empty();) {
            const auto line = recording.files.find(fmt::format("/proc/{}/cmdline", take_word(pids)));
            if (line != recording.files.end())
                files[file_of(parse_qemu_command(line->second).name)] = file_of(*made_up);
        }
    }
    return files;
}

}  // namespace

std::optional<std::string> vm_of_folder(std::string_view folder) {
    std::string name;
    if (folder.starts_with(scope_start) && folder.ends_with(scope_end)) {
        name = without_unit_escapes(
            folder.substr(scope_start.size(), folder.size() - scope_start.size() - scope_end.size()));
    } else if (folder.ends_with(plain_end)) {
        name = folder.substr(0, folder.size() - plain_end.size());
        if (name.starts_with("qemu-")) name.erase(0, 5);
    } else {
        return std::nullopt;
    }
    // The domain's id comes first.
    const auto digits = name.find_first_not_of("0123456789");
    if (digits != 0 && digits != std::string::npos && name[digits] == '-') name.erase(0, digits + 1);
    return name;
}

// In a recording such a VM is called vm0001, and its folder lacks the domain's id that libvirt puts first.
bool is_opennebulas_vm(std::string_view name, std::string_view folder) {
    if (is_numbered(name, "one-")) return vm_of_folder(folder).has_value();
    return is_numbered(name, "vm") &&
           (folder.starts_with(std::string(scope_start) + "vm") || folder.starts_with("qemu-vm"));
}

bool is_opennebulas_container(std::string_view folder) {
    return is_numbered(folder, "lxc.payload.one-") || is_numbered(folder, "lxc.monitor.one-");
}

bool is_in_a_vm(const CgroupPath& path) {
    return std::ranges::any_of(path.parts(),
                               [](const std::string& folder) { return vm_of_folder(folder).has_value(); });
}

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
