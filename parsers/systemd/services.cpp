#include "parsers/systemd/services.hpp"

#include "base/id_list.hpp"
#include "parsers/openvswitch/masks.hpp"
#include "parsers/systemd/service_files.hpp"

namespace sliceprobe {
namespace {

// With no CPUs for a service that sets no affinity.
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
        // The names of other services are private. Services share drop-ins, so all go, and some come back.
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

}  // namespace

Services read_services(const FileSource& source) {
    Services services{.lists_all = source.can_change()};
    read_demands(source, services);
    for (const std::string slice : {"system.slice", "machine.slice"}) {
        try {
            for (auto& name : source.list("/sys/fs/cgroup/" + slice, Entries::folders)) {
                const bool is_container = name.starts_with("libpod-") && !name.starts_with("libpod-conmon-");
                services.containers_among_vms += is_container && slice == "machine.slice" ? 1 : 0;
                services.units.insert(std::move(name));
            }
        } catch (const Error& error) {
            services.troubles.emplace_back(error.what());
        }
    }
    return services;
}

}  // namespace sliceprobe
