#pragma once

#include <variant>
#include <vector>

#include "model/host/cgroup_path.hpp"
#include "slicectl/change/state.hpp"

namespace sliceprobe {

/// A folder goes only if it is empty.
struct FolderChange {
    std::string path;
    bool before = false;
    bool after = false;
};

struct FileChange {
    std::string path;
    std::optional<Content> before;
    std::optional<Content> after;
    std::string effect = {};  ///< What it means to the administrator, where the path does not say.
};

struct ModeChange {
    std::string path;
    unsigned before = 0;
    unsigned after = 0;
};

template <class Set>
struct CpusetChange {
    std::string slice;
    Set before;
    Set after;
    Set all;  ///< What a slice has when it names none.
};

struct LimitChange {
    std::string slice;
    std::optional<Bytes> before;
    std::optional<Bytes> after;
};

/// A slice starts or stops. It stops only if it is empty, since that would end what runs in it.
struct RunChange {
    std::string slice;
    bool before = false;
    bool after = false;
};

struct PoolChange {
    PoolId pool;
    std::uint64_t before = 0;
    std::uint64_t after = 0;
};

struct InterruptChange {
    unsigned number = 0;
    CpuSet before;
    CpuSet after;
};

struct MaskChange {
    Mask mask = Mask::workqueues;
    CpuSet before;
    CpuSet after;
};

struct KernelThreadChange {
    KernelThread thread;
    CpuSet before;
    CpuSet after;
};

/// A process or a kernel thread that works for a VM goes to another cgroup. No undo takes that back.
struct HelperChange {
    int id = 0;
    std::string what;  ///< Such as `virtiofsd (812) of one-7`.
    CgroupPath before;
    CgroupPath after;
};

/// A running irqbalance starts again, and so reads its settings. Its socket would not do: that takes only 500
/// bytes, and has no message that restores the earlier bans.
struct BalancerRestart {};

/// Whether a timer is enabled and running.
struct TimerChange {
    std::string unit;
    bool before = false;
    bool after = false;
};

/// systemd reads its files again.
struct Reload {
    bool for_slices = false;  ///< And gives the running slices what those files say.
};

/// Each of these threads gets its pin back, if a change of its cpuset has taken it.
struct PinRestore {
    Pins pins;
};

/// One step, with its value before and after.
using Change =
    std::variant<FolderChange, FileChange, ModeChange, CpusetChange<CpuSet>, CpusetChange<NodeSet>,
                 LimitChange, RunChange, PoolChange, InterruptChange, MaskChange, KernelThreadChange,
                 HelperChange, BalancerRestart, TimerChange, Reload, PinRestore>;
using Changes = std::vector<Change>;

template <class Kind>
bool is_a(const Change& change) {
    return std::holds_alternative<Kind>(change);
}

/// One visitor made of a lambda for each kind of change.
template <class... Cases>
struct EachKind : Cases... {
    using Cases::operator()...;
};
template <class... Cases>
EachKind(Cases...) -> EachKind<Cases...>;

/// What takes a machine from `now` to `wanted`. A mode, an interrupt, a mask or a thread that `now` lacks is
/// not on the machine, and is left out. `cpus` and `nodes` are all that it has.
Changes changes_between(const State& now, const State& wanted, const CpuSet& cpus = {},
                        const NodeSet& nodes = {});

/// Sorted by kind, into the order in which they must be carried out. Changes of one kind keep their order.
Changes in_order(Changes changes);

/// What takes these changes back.
Changes reversed(Changes changes);

}  // namespace sliceprobe
