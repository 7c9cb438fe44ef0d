#include "output/units.hpp"

#include <fmt/format.h>

#include "base/id_list.hpp"

namespace sliceprobe {
namespace {

constexpr std::string_view notice = "# Written by slicectl from the layout. Change that, not this file.\n";

// An empty assignment resets a list, to which a second one would only add.
std::string slice_drop_in(const Portion& portion) {
    std::string text = fmt::format("[{}]\nAllowedCPUs=\nAllowedCPUs={}\nAllowedMemoryNodes=\n",
                                   portion.name == "init.scope" ? "Scope" : "Slice", portion.cpus.ranges());
    if (!portion.mems.empty()) text += fmt::format("AllowedMemoryNodes={}\n", portion.mems.ranges());
    return text + fmt::format("MemoryMax={}\n",
                              portion.memory_max ? std::to_string(portion.memory_max->count) : "infinity");
}

// Nothing requires these units, so a failure never stops the boot.
std::string boot_service(std::string_view unit_lines, const std::string& program) {
    return fmt::format(
        "[Unit]\n{0}RequiresMountsFor={1}\n\n[Service]\nType=oneshot\nExecStart={1} apply "
        "--boot\nTimeoutStartSec=300\n",
        unit_lines, program);
}

}  // namespace

Json pages_json(const std::vector<NodePages>& list) {
    auto entries = Json::array();
    for (const auto& entry : list)
        entries.push_back(
            {{"node", entry.node}, {"size_kib", entry.page_size.kib()}, {"pages", entry.pages}});
    return entries;
}

std::string as_json(const Applied& applied) {
    auto slices = Json::array();
    for (const auto& portion : applied.slices) {
        slices.push_back({{"name", portion.name},
                          {"cpus", portion.cpus.ranges()},
                          {"mems", portion.mems.ranges()},
                          {"memory_max_bytes", portion.memory_max ? Json(portion.memory_max->count) : Json()},
                          {"hugepages", pages_json(portion.hugepages)},
                          {"services", portion.services}});
    }
    auto devices = Json::array();
    for (const auto& device : applied.devices) {
        devices.push_back({{"name", device.name}, {"nodes", device.nodes.ranges()}});
    }
    Json document{{"format", Applied::format},
                  {"version", Applied::version},
                  {"online", applied.online.ranges()},
                  {"memory_bytes", applied.memory.count},
                  {"steers_interrupts", applied.steers_interrupts},
                  {"slices", slices},
                  {"found_pages", pages_json(applied.host_pages)},
                  {"devices", devices}};
    if (applied.kernel_memory) document["kernel_memory_bytes"] = applied.kernel_memory->count;
    for (const auto& [name, size] : applied.memory_shares)
        document["memory_shares"].push_back({{"name", name}, {"bytes", size.count}});
    return document.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string drop_in_of(const std::string& unit) {
    std::string owner = unit;
    std::erase(owner, '*');
    return fmt::format("{}/{}.d/{}", unit_folder, owner, drop_in_name);
}

std::string irqbalance_environment(const CpuSet& banned, std::string_view arguments) {
    std::string text = fmt::format("{}IRQBALANCE_BANNED_CPULIST={}\nIRQBALANCE_BANNED_CPUS={}\n", notice,
                                   banned.ranges(), mask_text(banned));
    return arguments.empty() ? text : text + fmt::format("IRQBALANCE_ARGS=\"{}\"\n", trim(arguments));
}

std::map<std::string, std::string> files_of(const Plan& plan, const Layout& layout,
                                            const std::string& program) {
    std::map<std::string, std::string> files;
    const auto drop_in = [&](const std::string& unit) -> std::string& { return files[drop_in_of(unit)]; };
    std::string wants = "[Unit]\nWants=sliceprobe-layout.service sliceprobe-layout-late.service\n";
    for (const auto& portion : plan.target.slices) {
        drop_in(portion.name) = slice_drop_in(portion);
        if (portion.name != "init.scope") wants += fmt::format("Wants={}\n", portion.name);
        for (const auto& service : portion.services)
            drop_in(service) =
                service.ends_with(".scope")
                    ? fmt::format("[Scope]\nSlice={}\n", portion.name)
                    : fmt::format("[Unit]\nAfter=sliceprobe-layout.service\n\n[Service]\nSlice={}\n",
                                  portion.name);
    }
    drop_in("multi-user.target") = wants;
    files[boot_unit] =
        boot_service(
            "Description=Divide this host by its "
            "layout\nDefaultDependencies=no\nAfter=systemd-remount-fs.service systemd-sysctl.service\n"
            "Before=libvirtd.service virtqemud.service libvirt-guests.service irqbalance.service "
            "tuned.service\n",
            program) +
        "RemainAfterExit=yes\n";
    files[late_unit] = boot_service(
        "Description=Put the layout in force again after tuned and late devices\n"
        "Wants=network-online.target\nAfter=sliceprobe-layout.service network-online.target "
        "irqbalance.service tuned.service\n",
        program);
    // No target waits for udev to load the drivers, which start kernel threads on all CPUs.
    files[late_unit] += "ExecStartPre=-udevadm settle\n";
    if (plan.target.steers_interrupts) {
        drop_in("irqbalance.service") +=
            fmt::format("[Unit]\nWants=sliceprobe-layout-late.service\n\n[Service]\nEnvironmentFile=-{}\n",
                        irqbalance_file);
    }
    drop_in("tuned.service") += "[Unit]\nWants=sliceprobe-layout-late.service\n";
    for (auto& entry : files) entry.second.insert(0, notice);
    if (plan.target.steers_interrupts)
        files[irqbalance_file] = irqbalance_environment(plan.target.online - plan.system().cpus, "");
    files[applied_layout_file] = layout.text;
    files[std::string(Applied::file)] = as_json(plan.target);
    return files;
}

}  // namespace sliceprobe
