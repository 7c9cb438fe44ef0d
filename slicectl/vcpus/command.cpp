#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/quoting.hpp"
#include "base/write.hpp"
#include "parsers/host.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/vcpus/qmp.hpp"
#include "slicectl/vcpus/slots.hpp"

namespace sliceprobe {
namespace {

constexpr std::array vcpus_options{
    OptionSpec{"qmp", "SOCKET", "the VM's QMP socket"},
    OptionSpec{"quota", "CPUS", "one workload's CPU quota; give it once for each", true},
    OptionSpec{"slice", "NAME", "refuse more vCPUs than this slice has CPUs"},
    OptionSpec{"root", "PATH", "read that slice from a folder or a recording"},
    OptionSpec{"timeout", "SECONDS", "for the guest to give up each vCPU (default 10)"},
    OptionSpec{"dry-run", nullptr, "say what would change, and change nothing"},
};

// QEMU answers at once unless it hangs. Only the guest's consent to a removal takes long.
constexpr std::chrono::milliseconds reply_patience(5000);

std::string id_of(const VcpuSlot& slot) {
    return fmt::format("{}{}", vcpu_id_prefix, slot.serial.value_or(0));
}

std::size_t vcpus_for(const std::vector<std::string>& quotas) {
    std::size_t vcpus = 0;
    for (const auto& text : quotas) {
        const auto whole = parse_decimal(text, 1, {"--quota"}).rounded_up;
        if (whole == 0 || whole > UINT32_MAX)
            throw Error({"--quota"}, text, "must be above 0 and below 2^32 CPUs");
        vcpus += whole;
    }
    return vcpus;
}

// libvirt would not learn of the change. It could then save the VM, and never restore it.
[[noreturn]] void refuse_vm_of_libvirt(const std::string& name, std::size_t vcpus) {
    constexpr std::string_view prefix = "one-";
    const bool of_opennebula = name.size() > prefix.size() && name.starts_with(prefix) &&
                               name.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
    throw Error(fmt::format(
        "libvirt runs this VM, and could not restore it after a change behind its back; run: {}",
        of_opennebula
            ? fmt::format("onevm resize {} --vcpu {}", name.substr(prefix.size()), vcpus)
            : fmt::format("virsh setvcpus --domain {} --count {} --live", shell_word(name), vcpus)));
}

class QemuVm {
public:
    QemuVm(const std::string& socket, std::chrono::milliseconds timeout)
        : qmp_(socket, std::min(timeout, reply_patience)), timeout_(timeout) {}

    std::size_t size() const { return size_; }

    std::vector<VcpuSlot> slots() {
        auto all = parse_vcpu_slots(qmp_.execute("query-hotpluggable-cpus"), {qmp_.path()});
        size_ = size_of(all).now;
        return all;
    }

    /// None where libvirt does not run it. libvirt gives its own monitor's socket this label in every VM.
    std::optional<std::string> name_in_libvirt() {
        const auto is_its_monitor = [](const nlohmann::json& device) {
            return device.contains("label") && device["label"] == "charmonitor";
        };
        const auto devices = qmp_.execute("query-chardev");
        if (std::none_of(devices.begin(), devices.end(), is_its_monitor)) return std::nullopt;
        const auto reply = qmp_.execute("query-name");
        return reply.contains("name") && reply["name"].is_string() ? reply["name"].get<std::string>()
                                                                   : "DOMAIN";
    }

    void add(const VcpuSlot& slot) {
        nlohmann::json arguments = slot.properties;
        arguments["driver"] = slot.type;
        arguments["id"] = id_of(slot);
        qmp_.execute("device_add", arguments);
        size_ += slot.vcpus;
    }

    // DEVICE_DELETED is unreliable, so the slots are asked.
    bool remove(const VcpuSlot& slot) {
        const auto is_gone = [&] { return std::ranges::count(slots(), slot.serial, &VcpuSlot::serial) == 0; };
        try {
            qmp_.execute("device_del", {{"id", id_of(slot)}});
        } catch (const QmpRefusal& refusal) {
            // An interrupted call may have asked for the same.
            const bool asked =
                std::string_view(refusal.what()).find("already in the process") != std::string_view::npos;
            if (!asked && !is_gone()) throw;
        }
        return Deadline(timeout_).poll_until(is_gone);
    }

    // Emulation frees a vCPU that it still uses: QEMU 7.2 corrupts its memory, and 10.0 aborts if its
    // vCPUs share one thread. No release between them is known to be safe.
    void refuse_unsafe_removal() {
        using Pointer = nlohmann::json::json_pointer;
        const auto answer = [&](const char* query, const char* pointer) {
            const auto reply = qmp_.execute(query);
            return reply.contains(Pointer(pointer)) ? reply.at(Pointer(pointer)) : nlohmann::json();
        };
        if (answer("query-kvm", "/enabled") != false) return;
        if (const auto major = answer("query-version", "/qemu/major"); !major.is_number() || major < 10)
            throw Error(
                "removing a vCPU can crash an emulating QEMU older than 10.0; restart the VM to shrink it");
        if (const auto thread = answer("query-cpus-fast", "/0/thread-id");
            thread == answer("query-cpus-fast", "/1/thread-id"))
            throw Error(
                "removing a vCPU aborts a QEMU that emulates all in one thread; restart the VM to shrink it");
    }

    void resize(const Resize& plan) {
        for (const auto& slot : plan.add) add(slot);
        for (auto slot = plan.remove.begin(); slot != plan.remove.end(); ++slot) {
            if (remove(*slot)) continue;
            std::vector<std::string> pending;
            std::transform(slot, plan.remove.end(), std::back_inserter(pending), id_of);
            throw Error(fmt::format("the guest did not give up {} within {} s; still pending: {}",
                                    id_of(*slot), in_seconds(timeout_), fmt::join(pending, ", ")));
        }
        if (size_of(slots()).now != plan.result) throw Error("QEMU's slots are not as they were planned");
    }

private:
    Qmp qmp_;
    std::chrono::milliseconds timeout_;
    std::size_t size_ = 0;
};

int run_vcpus(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    const auto socket = line.value("qmp");
    if (!socket) throw Error("--qmp is required");
    if (line.has("root") && !line.has("slice")) throw Error("--root needs --slice");
    const std::size_t extra = vcpus_for(line.values("quota"));
    std::optional<Host> host;
    if (const auto slice = line.value("slice"))
        host = read_host(*open_root(line.value("root").value_or("/")), *slice);

    QemuVm vm(*socket, parse_timeout(line.value("timeout").value_or("10")));
    const auto slots = vm.slots();
    const VmSize before = size_of(slots);
    if (const auto name = vm.name_in_libvirt()) refuse_vm_of_libvirt(*name, before.boot + extra);
    Resize plan;
    try {
        plan = plan_resize(slots, before.boot + extra);
        if (host && plan.result > allowed_cpus(*host).size()) {
            throw Error(fmt::format("{} vCPUs are needed, but {} has {} CPUs", plan.result, host->slice.name,
                                    allowed_cpus(*host).size()));
        }
        if (!plan.remove.empty()) vm.refuse_unsafe_removal();
        if (!line.has("dry-run")) vm.resize(plan);
    } catch (const Error& error) {
        throw Error(fmt::format("{}; size reached: {} vCPUs", error.what(), vm.size()));
    }
    const char* verb = line.has("dry-run") ? "would go" : "went";
    print(plan.result == before.now
              ? fmt::format("The VM already has {} vCPUs.\n", before.now)
              : fmt::format("The VM {} from {} to {} vCPUs.\n", verb, before.now, plan.result));
    return 0;
}

}  // namespace

const Subcommand vcpus_command{
    "vcpus",
    "size a running QEMU VM to its workloads",
    "slicectl vcpus --qmp SOCKET [OPTIONS]",
    "  slicectl vcpus --qmp vm.qmp --quota 5.5 --quota 0.5   # boot size + 6 + 1\n"
    "  slicectl vcpus --qmp vm.qmp                           # back to the boot size\n",
    vcpus_options,
    run_vcpus};

}  // namespace sliceprobe
