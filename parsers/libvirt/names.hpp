#pragma once

#include <optional>
#include <string>

#include "model/host/cgroup_path.hpp"
#include "model/host/recording.hpp"

namespace sliceprobe {

/// The VM's name, if libvirt gave a cgroup this name for a VM. A long name is cut short there.
std::optional<std::string> vm_of_folder(std::string_view folder);

/// Whether OpenNebula has started the VM of this name and folder: it names its domains `one-ID`.
bool is_opennebulas_vm(std::string_view name, std::string_view folder);
bool is_opennebulas_container(std::string_view folder);

bool is_in_a_vm(const CgroupPath& path);

/// With each VM under a made-up name, in its cgroups and on its command line.
Recording without_vm_names(Recording recording);

}  // namespace sliceprobe
