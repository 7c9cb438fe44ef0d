#pragma once

#include <string>

#include "model/capacity/capacity.hpp"
#include "parsers/source/recording.hpp"

namespace sliceprobe {

constexpr Bytes mib{std::uint64_t{1} << 20};
constexpr Bytes gib{std::uint64_t{1} << 30};

/// Numbered as on x86: the first threads of all cores, node by node, then the second threads.
/// As it stands: node 0 has the cores 0,4 and 1,5, and node 1 has 2,6 and 3,7.
struct Shape {
    unsigned nodes = 2;
    unsigned cores_per_node = 2;
    unsigned threads = 2;
    Bytes node_memory = gib * 4;  ///< Three quarters of it are free.
};

/// A VM as libvirt lays it out. It is named `one-ID`, and its process is 1000 times its id.
struct MadeUpVm {
    unsigned id = 7;
    Bytes guest = mib * 512;
    Bytes charged = mib * 528;
    Bytes hugepages;
    std::vector<std::string> vcpus = {};  ///< Where each is pinned.
    std::string parent = "machine.slice";
    std::string nodes = {};  ///< That its memory is bound to. It all lies on node 0 in any case.
};

/// A host's files, made up. It starts with cgroup v2 and a `machine.slice` that has no limits.
class MadeUpHost {
public:
    explicit MadeUpHost(const Shape& shape = {});

    MadeUpHost& file(const std::string& path, const std::string& text);
    /// Below `/sys/devices/system`.
    MadeUpHost& system(const std::string& path, const std::string& text);
    /// Below `/sys/fs/cgroup`.
    MadeUpHost& cgroup(const std::string& path, const std::string& text);
    /// In `machine.slice`, on v2.
    MadeUpHost& slice(const std::string& name, const std::string& text);
    MadeUpHost& cpuset(const std::string& group, const std::string& cpus, const std::string& mems = "0-1");
    MadeUpHost& node_memory(unsigned node, Bytes total, Bytes free);
    MadeUpHost& hugepages(unsigned node, Bytes page_size, std::uint64_t pages, std::uint64_t free = 0);
    /// On v2. After `on_v1`, in those hierarchies.
    MadeUpHost& vm(const MadeUpVm& vm);
    /// A process with one thread.
    MadeUpHost& process(unsigned pid, const std::string& name, const std::string& cgroup,
                        const std::string& cpus, bool of_kernel = false);
    MadeUpHost& link(const std::string& path, const std::string& target);
    /// Removes every path that starts so.
    MadeUpHost& without(const std::string& start);
    /// Replaces the cgroups with bare v1 hierarchies that have a `machine.slice`.
    MadeUpHost& on_v1();

    const Recording& recording() const { return recording_; }
    RecordingSource source() const { return {recording_, "host"}; }
    Host read(const std::string& name = "machine.slice") const;
    Capacity capacity(const Policy& policy = {}, const Booked& booked = {}) const {
        Host host = read();
        host.booked = booked;
        return reconcile(host, policy);
    }
    /// Writes the files below a folder.
    void write_to(const std::string& folder) const;

private:
    Recording recording_;
    bool v1_ = false;
};

}  // namespace sliceprobe
