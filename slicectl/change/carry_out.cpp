#include "slicectl/change/carry_out.hpp"

#include <fmt/format.h>
#include <cstring>

#include "base/id_list.hpp"
#include "model/host/unit_settings.hpp"
#include "slicectl/change/kernel_files.hpp"
#include "slicectl/change/pins.hpp"

namespace sliceprobe {
namespace {

std::string refusal_of(const std::string& path, const std::string& value, int error) {
    return fmt::format("{}: cannot write '{}': {}", path, value, std::strerror(error));
}

struct Hands {
    Machine& machine;

    // Where a slice or its controller is not there yet, systemd makes the setting at its reload.
    int write_setting(const std::string& path, const std::string& value) const {
        return machine.knob(path).value_or(value) == value ? 0 : machine.write_knob(path, value);
    }

    // systemd does not take back a cpuset that it no longer sets, so we write each one ourselves.
    // Linux 6.12 cannot empty a cpuset that has processes, so such a cpuset gets `everything` instead.
    template <class Set>
    void write_cpuset(const CpusetChange<Set>& c, const char* name, const Set& everything) const {
        const std::string path = slice_file(c.slice, name);
        int error = write_setting(path, c.after.ranges());
        if (error == ENOSPC && c.after.empty()) error = write_setting(path, everything.ranges());
        if (error != 0) throw Error(refusal_of(path, c.after.ranges(), error));
    }

    CpuSet cpus_in(const std::string& path, const CpuSet& otherwise) const {
        const auto list = machine.knob(path);
        return list ? kernel_list<CpuSet>({path, *list}) : otherwise;
    }

    void operator()(const FolderChange& c) const {
        c.after ? machine.make_folder(c.path) : machine.remove_folder(c.path);
    }
    void operator()(const FileChange& c) const {
        c.after ? machine.put_file(c.path, *c.after) : machine.remove_file(c.path);
    }
    void operator()(const ModeChange& c) const { machine.set_mode(c.path, c.after); }

    // Everything here includes the CPUs that may come online later, but not those of a partition.
    void operator()(const CpusetChange<CpuSet>& c) const {
        const CpuSet exclusive = c.all - cpus_in(std::string(cgroup_root) + "cpuset.cpus.effective", c.all);
        write_cpuset(c, "cpuset.cpus", cpus_in("/sys/devices/system/cpu/possible", c.all) - exclusive);
    }
    void operator()(const CpusetChange<NodeSet>& c) const { write_cpuset(c, "cpuset.mems", c.all); }

    void operator()(const LimitChange& c) const {
        const std::string path = slice_file(c.slice, "memory.max");
        const std::string value = c.after ? std::to_string(c.after->count) : "max";
        if (const int error = write_setting(path, value)) throw Error(refusal_of(path, value, error));
    }

    void operator()(const RunChange& c) const {
        if (c.after || is_empty_slice(machine, c.slice))
            machine.systemctl({c.after ? "start" : "stop", "--", c.slice});
    }

    // The kernel takes any number, and then does what it can.
    void operator()(const PoolChange& c) const {
        const std::string path = pool_file(machine, c.pool);
        const std::string value = std::to_string(c.after);
        const int error = machine.write_knob(path, value);
        const auto pages = parse_unsigned(machine.knob(path).value_or("0"), {path});
        if (pages == c.after) return;
        if (error != 0) throw Error(refusal_of(path, value, error));
        const auto what = fmt::format("node {} has {} pages of {}, not {}", c.pool.node, pages,
                                      human(c.pool.page_size), c.after);
        if (pages > c.after) throw Error(what + ": the others are in use");
        throw Shortfall(what + ": its memory is too fragmented for more until the next boot");
    }

    void operator()(const InterruptChange& c) const {
        const int error = machine.write_knob(interrupt_file(c.number), c.after.ranges());
        if (error == 0 || error == ENOENT) return;
        const std::string name = name_of_interrupt(machine, c.number);
        if (error == EIO || error == EPERM || (error == EINVAL && name.empty()))
            throw Immovable(name.empty() ? "" : fmt::format("{} (IRQ {})", name, c.number));
        throw Shortfall(refusal_of(interrupt_file(c.number), c.after.ranges(), error));
    }

    void operator()(const MaskChange& c) const {
        std::string value = mask_text(c.after);
        value.erase(0, std::min(value.find_first_not_of('0'), value.size() - 1));
        if (const int error = machine.write_knob(mask_file(c.mask), value))
            throw Shortfall(refusal_of(mask_file(c.mask), value, error));
    }

    // A thread that has ended since needs no CPUs.
    void operator()(const KernelThreadChange& c) const {
        if (const int error = machine.set_affinity(c.thread.id, c.after); error != 0 && error != ESRCH)
            throw Shortfall(
                fmt::format("cannot move the kernel thread {}: {}", c.thread.name, std::strerror(error)));
    }

    // The VM may have ended since.
    void operator()(const HelperChange& c) const {
        const std::string path = cgroup_file(c.after, "cgroup.procs");
        const int error = machine.write_knob(path, std::to_string(c.id));
        if (error != 0 && error != ESRCH && error != ENOENT && error != ENODEV)
            throw Shortfall(refusal_of(path, std::to_string(c.id), error));
    }

    // systemd skips irqbalance while the system has a single CPU, so one that was skipped is tried again.
    void operator()(const BalancerRestart&) const {
        const std::string unit = "irqbalance.service";
        const std::string shown = machine.systemctl(
            {"show", "--property=ActiveState,ConditionResult,ConditionTimestampMonotonic", "--", unit});
        const auto has = [&](const char* line) { return shown.find(line) != std::string::npos; };
        if (has("ActiveState=active")) {
            machine.systemctl({"try-restart", "--", unit});
        } else if (has("ConditionResult=no") && !has("ConditionTimestampMonotonic=0")) {
            machine.systemctl({"start", "--", unit});
        }
    }

    // --force replaces a link to a unit file that has since gone.
    void operator()(const TimerChange& c) const {
        machine.systemctl({c.after ? "enable" : "disable", c.after ? "--force" : "--now", c.unit});
        if (c.after) machine.systemctl({"restart", c.unit});
    }

    // A killed run may have left `reload_slice` running. A start would then do nothing, so it is restarted.
    void operator()(const Reload& c) const {
        machine.systemctl({"daemon-reload"});
        if (!c.for_slices) return;
        for (const char* verb : {"restart", "stop"})
            machine.systemctl({verb, "--", std::string(reload_slice)});
    }

    void operator()(const PinRestore& c) const { restore_pins(c.pins, machine); }
};

}  // namespace

void carry_out(const Change& change, Machine& machine) {
    std::visit(Hands{machine}, change);
}

}  // namespace sliceprobe
