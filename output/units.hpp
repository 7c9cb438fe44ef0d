#pragma once

#include <map>
#include <string>

#include "model/partition/plan.hpp"
#include "output/json_text.hpp"

namespace sliceprobe {

constexpr const char* unit_folder = "/etc/systemd/system";
/// Its name sorts after those of `systemctl set-property` and `systemctl edit`, so it wins over them.
constexpr const char* drop_in_name = "zz-sliceprobe.conf";
constexpr const char* boot_unit = "/etc/systemd/system/sliceprobe-layout.service";
constexpr const char* late_unit = "/etc/systemd/system/sliceprobe-layout-late.service";
constexpr const char* irqbalance_file = "/etc/sliceprobe/applied/irqbalance.env";

/// The text of `Applied::file`.
std::string as_json(const Applied& applied);
Json pages_json(const std::vector<NodePages>& list);

/// The path of our drop-in for a unit.
std::string drop_in_of(const std::string& unit);

/// Every file that a plan puts on a host, by path. `program` is the slicectl that runs at boot.
std::map<std::string, std::string> files_of(const Plan& plan, const Layout& layout,
                                            const std::string& program);

/// The text of `irqbalance_file`. With no `arguments`, irqbalance keeps its own.
std::string irqbalance_environment(const CpuSet& banned, std::string_view arguments);

}  // namespace sliceprobe
