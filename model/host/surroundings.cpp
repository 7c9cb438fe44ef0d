#include "model/host/surroundings.hpp"

#include <array>

namespace sliceprobe {

bool Interrupt::belongs_there() const {
    // Only root can ask the kernel which interrupts it places itself, so we list the drivers that let it.
    constexpr std::array starts{"timer",   "arch_timer", "arm-pmu", "vgic",    "kvm",      "vfio",
                                "megasas", "mpt3sas",    "mpi3mr",  "qla2xxx", "hisi_sas", "smartpqi"};
    const bool nvme_queue =
        name.starts_with("nvme") && name.find('q') != std::string::npos && !name.ends_with("q0");
    const bool virtio_queue = name.starts_with("virtio") && name.find("-req") != std::string::npos;
    return nvme_queue || virtio_queue ||
           std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

std::vector<const Group*> Surroundings::all_groups() const {
    std::vector<const Group*> all;
    for (const auto* groups : {&lineage, &neighbours, &others}) {
        for (const auto& group : *groups) all.push_back(&group);
    }
    return all;
}

const Group* Surroundings::top_group(std::string_view name) const {
    for (const auto* groups : {&lineage, &neighbours, &others}) {
        for (const auto& group : *groups) {
            if (group.path.depth() == 1 && group.path.parts().front() == name) return &group;
        }
    }
    return nullptr;
}

bool is_host_group(const CgroupPath& path) {
    if (path.is_root()) return false;
    const std::string& top = path.parts().front();
    return top == "system.slice" || top == "user.slice" || top == "init.scope";
}

bool is_vm_group(const CgroupPath& path) {
    return !path.is_root() && (path.parts().front() == default_vm_slice || path.parts().front() == "machine");
}

}  // namespace sliceprobe
