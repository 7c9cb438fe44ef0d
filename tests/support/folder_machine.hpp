#pragma once

#include <map>
#include <set>

#include "slicectl/change/machine.hpp"
#include "support/made_up_host.hpp"

namespace sliceprobe {

/// An empty folder that goes with this object.
struct ScratchFolder {
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    std::string path;
};

/// A host in a folder, with as much of systemd and the kernel as slicectl relies on. Any call can fail.
class FolderMachine : private ScratchFolder, public Machine {
public:
    /// No handler of the product catches this, so it ends a run as a signal would.
    struct Killed {};
    enum class Fault { fails_once, keeps_failing, killed };

    explicit FolderMachine(const Recording& host);

    /// The call that comes after so many others has this fault.
    void arm(std::size_t calls_before, Fault fault);
    /// Ends every fault, and returns whether the armed one has struck.
    bool disarm();
    /// Each call whose description holds one of these fails.
    std::set<std::string> failing;
    /// What the kernel does with a write in place of taking it: it returns an `errno`, or changes the value.
    std::function<int(const std::string& path, std::string& value)> kernel;
    std::vector<std::string> calls;
    /// Like Linux 6.1, it gives each thread of a slice all CPUs when that slice's cpuset changes.
    bool forgets_pins = false;

    /// Changes a file as the administrator would.
    void write(const std::string& file, const std::string& text, unsigned file_mode = 0644);
    /// Every path below a folder, with its mode and its bytes. The CPUs' many files are left out.
    std::map<std::string, std::string> snapshot(const std::string& top = "") const;

    /// The CPUs of a thread.
    std::string cpus_of(int thread) const;

    void make_folder(const std::string& folder) override;
    void remove_folder(const std::string& folder) override;
    void put_file(const std::string& file, const Content& content) override;
    void remove_file(const std::string& file) override;
    void set_mode(const std::string& file, unsigned file_mode) override;
    int write_knob(const std::string& file, const std::string& value) override;
    std::string systemctl(const std::vector<std::string>& arguments) override;
    int set_affinity(int thread, const CpuSet& cpus) override;
    bool wait_until(const std::function<bool()>& done) override { return done(); }

private:
    bool fails(const std::string& call);
    void step(const std::string& call);
    void set_knob(const std::string& file, const std::string& value);
    void set_cpus(const std::string& process, const std::string& cpus);
    void realize(const std::string& slice);

    std::optional<std::size_t> countdown_;
    Fault fault_ = Fault::fails_once;
    bool struck_ = false;
};

}  // namespace sliceprobe
