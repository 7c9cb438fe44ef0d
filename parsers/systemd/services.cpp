#include "parsers/systemd/services.hpp"

#include "base/id_list.hpp"
#include "parsers/openvswitch/masks.hpp"
#include "parsers/partition/applied.hpp"
#include "parsers/systemd/service_files.hpp"

namespace sliceprobe {
namespace {

constexpr const char* unified_folder = "/sys/fs/cgroup";

// The result has no CPUs where the service sets no affinity.
CpuDemand affinity_of_service(const std::string& unit, const ServiceFiles& files) {
    CpuDemand demand{.unit = unit, .setting = "CPUAffinity", .slice = "system.slice"};
    for (auto [key, value] : files.lines(unit, {"CPUAffinity", "Slice"})) {
        std::erase_if(value, [](char c) { return c == '"' || c == '\''; });
        if (key == "Slice" && value.ends_with(".slice"))
            demand.slice = value.substr(0, value.find_first_of("-.")) + ".slice";
        // With "numa" it follows the service's memory, and systemd passes over any other word.
        if (key != "CPUAffinity" || value.find_first_not_of("0123456789,- \t") != std::string::npos) continue;
        demand.cpus =
            value.empty() ? CpuSet{} : demand.cpus | typed_list<CpuSet>(value, {unit, 0, "CPUAffinity"});
    }
    return demand;
}

void read_demands(const FileSource& source, Services& services) {
    const auto attempt = [&](const std::function<void()>& reading) {
        try {
            reading();
        } catch (const Error& error) {
            services.troubles.emplace_back(error.what());
        }
    };
    attempt([&] {
        const ServiceFiles files(source);
        services.units = files.names();
        std::vector<std::string> demanding{vswitch_unit};
        for (const auto& unit : services.units) {
            attempt([&] {
                if (CpuDemand demand = affinity_of_service(unit, files); !demand.cpus.empty()) {
                    demanding.push_back(unit);
                    services.demands.push_back(std::move(demand));
                }
            });
        }
        // A recording keeps only the services that demand CPUs, since the names of others are private.
        // Services share drop-ins, so it forgets all files, and then reads those of the few again.
        if (!source.is_live()) {
            for (const auto& unit : services.units) files.forget(unit);
            for (const auto& unit : demanding) affinity_of_service(unit, files);
        }
        for (auto& demand : read_dpdk_masks(source)) {
            demand.slice = affinity_of_service(vswitch_unit, files).slice;
            services.demands.push_back(std::move(demand));
        }
    });
}

// A slice may be closed to this user.
std::vector<std::string> cgroups_in(const FileSource& source, const CgroupPath& slice) {
    try {
        return source.list(unified_folder + (slice.is_root() ? "" : slice.text()), Entries::folders);
    } catch (const Denied&) {
        return {};
    }
}

std::vector<CgroupPath> running_units(const FileSource& source) {
    std::vector<CgroupPath> units;
    for (std::vector<CgroupPath> slices{{}}; !slices.empty();) {
        const CgroupPath slice = std::move(slices.back());
        slices.pop_back();
        for (auto& name : cgroups_in(source, slice)) {
            const bool is_slice = name.ends_with(".slice") && slice.depth() + 2 < CgroupPath::max_depth;
            if (is_slice || name.ends_with(".service") || name.ends_with(".scope"))
                (is_slice ? slices : units).push_back(slice.child(std::move(name)));
        }
    }
    return units;
}

// A recording keeps only the units that the layout lists, since the names of others are private.
void record_listed_units(const FileSource& source, const std::vector<CgroupPath>& units) {
    std::optional<Applied> applied;
    try {
        applied = read_applied(source);
    } catch (const Error&) {
        return;
    }
    for (const auto& unit : units) {
        if (applied && applied->portion_with(unit.parts().back()) != nullptr)
            source.has_folder(unified_folder + unit.text());
    }
}

}  // namespace

Services read_services(const FileSource& source) {
    Services services{.lists_all = source.can_change()};
    read_demands(source, services);
    try {
        services.running = running_units(source);
        if (!source.is_live()) record_listed_units(source, services.running);
    } catch (const Error& error) {
        services.troubles.emplace_back(error.what());
    }
    for (const auto& cgroup : services.running) {
        const std::string& name = cgroup.parts().back();
        const bool is_container = name.starts_with("libpod-") && !name.starts_with("libpod-conmon-");
        services.containers_among_vms += is_container && cgroup.parts().front() == default_vm_slice ? 1 : 0;
        services.units.insert(name);
    }
    return services;
}

}  // namespace sliceprobe
