#pragma once

#include "model/host/surroundings.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

constexpr const char* workqueue_mask_file = "/sys/devices/virtual/workqueue/cpumask";

/// The numbered interrupts that have fired.
std::vector<Interrupt> read_interrupts(const FileSource& source);

/// Fills `threads`, `page_holders`, `stray_helpers`, `bare_qemus` and `processes_hidden`. It needs
/// `isolated`, and passes over the QEMUs that libvirt runs for `vms`.
void read_host_threads(const FileSource& source, const CgroupTree& tree, const CpuSet& online,
                       const std::vector<Vm>& vms, Surroundings& around);

}  // namespace sliceprobe
