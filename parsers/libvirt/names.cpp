#include "parsers/libvirt/names.hpp"

#include "base/text.hpp"

namespace sliceprobe {
namespace {

bool is_numbered(std::string_view name, std::string_view start) {
    return name.starts_with(start) && is_digits(name.substr(start.size()));
}

}  // namespace

bool is_folder_of_vm(std::string_view folder) {
    return (folder.starts_with(scope_start) && folder.ends_with(scope_end)) || folder.ends_with(plain_end);
}

std::optional<std::string> vm_of_folder(std::string_view folder) {
    if (!is_folder_of_vm(folder)) return std::nullopt;
    const auto stem = folder.substr(0, folder.rfind('.'));
    std::string name = folder.ends_with(scope_end)
                           ? unescaped(stem.substr(scope_start.size()), "\\x", 2, 16)
                           : std::string(stem.substr(stem.starts_with("qemu-") ? 5 : 0));
    // The domain's id comes first.
    const auto digits = name.find_first_not_of("0123456789");
    if (digits != 0 && digits != std::string::npos && name[digits] == '-') name.erase(0, digits + 1);
    return name;
}

std::optional<std::string> vm_holding(std::string_view path) {
    while (!path.empty()) {
        if (auto name = vm_of_folder(take_until(path, '/'))) return name;
    }
    return std::nullopt;
}

// In a recording such a VM is called vm0001, and its folder lacks the domain's id that libvirt puts first.
bool is_opennebulas_vm(std::string_view name, std::string_view folder) {
    if (is_numbered(name, "one-")) return is_folder_of_vm(folder);
    return is_numbered(name, "vm") &&
           (folder.starts_with(std::string(scope_start) + "vm") || folder.starts_with("qemu-vm"));
}

bool is_opennebulas_container(std::string_view folder) {
    return is_numbered(folder, "lxc.payload.one-") || is_numbered(folder, "lxc.monitor.one-");
}

}  // namespace sliceprobe
