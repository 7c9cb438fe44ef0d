#include "slicectl/partition/steering.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/descriptor.hpp"
#include "base/id_list.hpp"
#include "base/write.hpp"
#include "model/findings/phrases.hpp"
#include "output/screen.hpp"
#include "parsers/kernel/host_work.hpp"
#include "slicectl/system/self.hpp"
#include "slicectl/system/systemd.hpp"
#include "slicectl/system/waiting.hpp"

namespace sliceprobe {
namespace {

constexpr const char* default_affinity_file = "/proc/irq/default_smp_affinity";

// irqbalance takes one message for each connection, and the kernel adds root's credentials.
bool tell_irqbalance(const std::string& message) {
    bool told = false;
    for (const auto& name : live_host().list("/run/irqbalance", Entries::files)) {
        sockaddr_un address{.sun_family = AF_UNIX};
        ("/run/irqbalance/" + name).copy(address.sun_path, sizeof address.sun_path - 1);
        const Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        const int yes = 1;
        ::setsockopt(socket.get(), SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
        if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
            continue;
        told = ::send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL) > 0 || told;
        std::array<pollfd, 1> closed{{{socket.get(), POLLIN, 0}}};
        Deadline(std::chrono::seconds(2)).wait_for(closed);
    }
    return told;
}

std::map<std::string, CpuSet> interrupts_of_devices(const Plan& plan) {
    std::map<std::string, CpuSet> targets;
    for (const auto& [folder, slice] : plan.near) {
        auto numbers = live_host().list(folder + "/msi_irqs", Entries::files);
        if (const auto line = read_knob(folder + "/irq"); numbers.empty() && line && line != "0")
            numbers.push_back(*line);
        for (const auto& number : numbers) targets[number] = plan.target.find(slice)->cpus;
    }
    return targets;
}

std::string name_of_interrupt(const std::string& number) {
    return read_knob(fmt::format("/sys/kernel/irq/{}/actions", number)).value_or("");
}

}  // namespace

Steering steering_for(const Plan& plan, const Found& found) {
    Steering steering;
    if (!plan.target.steers_interrupts) {
        for (const auto& [path, value] : found.values()) {
            if ((path.starts_with("/proc/irq/") || path == workqueue_mask_file) &&
                read_knob(path).value_or(value) != value)
                steering.writes[path] = value;
        }
        return steering;
    }
    const CpuSet& system = plan.system().cpus;
    for (const char* path : {workqueue_mask_file, default_affinity_file}) {
        if (const auto mask = read_knob(path); mask && kernel_mask({path, *mask}) != system)
            steering.writes[path] = mask_text(system);
    }
    const auto of_devices = interrupts_of_devices(plan);
    for (const auto& number : live_host().list("/proc/irq", Entries::folders)) {
        const std::string path = fmt::format("/proc/irq/{}/smp_affinity_list", number);
        const auto now = kernel_list<CpuSet>({path, read_knob(path).value_or("")});
        // A device that is passed through interrupts its own VM.
        if (name_of_interrupt(number).starts_with("vfio")) continue;
        if (const auto target = of_devices.find(number); target != of_devices.end()) {
            steering.device_interrupts.push_back(number);
            if (!(now - target->second).empty()) steering.writes[path] = target->second.ranges();
        } else if (!(now & plan.vms().cpus).empty()) {
            steering.writes[path] = system.ranges();
        }
    }
    return steering;
}

std::size_t steer(const Plan& plan, const Steering& steering) {
    if (plan.target.steers_interrupts &&
        unit_properties("irqbalance.service", "ActiveState")["ActiveState"] == "active") {
        // Just after its start it has no socket yet.
        if (!Deadline(std::chrono::seconds(5)).poll_until([&] {
                return tell_irqbalance("settings cpus " + plan.vms().cpus.ranges());
            })) {
            print("irqbalance.service learns of the VMs' CPUs when you restart it.\n");
        }
        if (!steering.device_interrupts.empty())
            tell_irqbalance(fmt::format("settings ban irqs {}", fmt::join(steering.device_interrupts, " ")));
    }
    std::size_t moved = 0;
    std::vector<std::string> stuck;
    for (const auto& [path, value] : steering.writes) {
        if (write_knob(path, value)) {
            ++moved;
        } else if (!path.ends_with("_list")) {
            stuck.push_back(path);
        } else if (const auto number = path.substr(10, path.rfind('/') - 10);
                   !name_of_interrupt(number).empty()) {
            stuck.push_back(fmt::format("{} (IRQ {})", name_of_interrupt(number), number));
        }
    }
    if (!stuck.empty() && plan.target.steers_interrupts) {
        print(folded(
            "",
            fmt::format("The kernel does not let these be moved: {}. The kernel argument "
                        "isolcpus=managed_irq,{} keeps managed interrupts off the VMs' CPUs where it can.",
                        first_few(stuck), plan.vms().cpus.ranges())));
    }
    return moved;
}

void release_irqbalance() {
    for (const char* message : {"settings cpus NULL", "settings ban irqs NONE"}) tell_irqbalance(message);
}

}  // namespace sliceprobe
