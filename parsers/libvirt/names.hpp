#pragma once

#include <optional>
#include <string>

#include "model/host/recording.hpp"

namespace sliceprobe {

// libvirt names a VM's cgroup `machine-qemu\x2dID\x2dNAME.scope`, or without systemd
// `qemu-ID-NAME.libvirt-qemu`.
constexpr std::string_view scope_start = "machine-qemu\\x2d";
constexpr std::string_view scope_end = ".scope";
constexpr std::string_view plain_end = ".libvirt-qemu";

bool is_folder_of_vm(std::string_view folder);
/// The name of the VM that has a cgroup of this name. libvirt cuts a long name short there.
std::optional<std::string> vm_of_folder(std::string_view folder);
/// The same for a path that leads through a VM's cgroup.
std::optional<std::string> vm_holding(std::string_view path);

/// Whether OpenNebula has started the VM of this name and folder: it names its domains `one-ID`.
bool is_opennebulas_vm(std::string_view name, std::string_view folder);
bool is_opennebulas_container(std::string_view folder);

/// Gives each VM's cgroups and libvirt's record of it a made-up name, and takes the name off its command
/// line.
Recording without_vm_names(Recording recording);

}  // namespace sliceprobe
