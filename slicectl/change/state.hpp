#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/id_set.hpp"

namespace sliceprobe {

/// A file's bytes and permissions.
struct Content {
    std::string text;
    unsigned mode = 0644;
    bool through_link = false;  ///< The file is the administrator's, so a link in its place is followed.

    bool operator==(const Content& other) const { return text == other.text && mode == other.mode; }
};

/// A slice below the root cgroup, or `init.scope`. An empty set means that it names none.
struct SliceState {
    bool running = true;
    CpuSet cpus;
    NodeSet mems;
    std::optional<Bytes> memory_max;

    bool operator==(const SliceState&) const = default;
};

struct PoolId {
    unsigned node = 0;
    Bytes page_size;

    auto operator<=>(const PoolId&) const = default;
};

/// Its name guards against an id that has been given out again.
struct KernelThread {
    int id = 0;
    std::string name;

    auto operator<=>(const KernelThread&) const = default;
};

/// Its start, in ticks since the boot, guards against an id that has been given out again.
struct ThreadId {
    int process = 0;
    int thread = 0;
    std::uint64_t started = 0;

    auto operator<=>(const ThreadId&) const = default;
};

/// The CPUs that each pinned thread has asked for.
using Pins = std::map<ThreadId, CpuSet>;

enum class Mask { workqueues, new_interrupts };

/// Some of the things that slicectl can change on a machine: as they are, were, or should be. What a state
/// does not list is left alone.
struct State {
    std::map<std::string, bool> folders;                  ///< Whether each is there.
    std::map<std::string, std::optional<Content>> files;  ///< None for a file that is absent.
    std::map<std::string, unsigned> modes;                ///< Of files whose bytes are not ours.
    std::map<std::string, SliceState> slices;

    // A boot resets these.
    std::map<PoolId, std::uint64_t> pools;
    std::map<unsigned, CpuSet> interrupts;
    std::map<Mask, CpuSet> masks;
    std::map<KernelThread, CpuSet> kernel_threads;

    bool operator==(const State&) const = default;
};

/// `state`, and whatever `other` lists beyond it.
State completed(State state, const State& other);

/// The entries of `state` that `other` lists too.
State restricted(State state, const State& other);

/// `state`, with each folder on the way to its files.
State with_folders(State state);

std::string folder_of(const std::string& path);

}  // namespace sliceprobe
