#include "support/folder_machine.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <filesystem>
#include <fstream>

namespace sliceprobe {

namespace fs = std::filesystem;

// In memory where that can be had, since each change waits for the disk.
ScratchFolder::ScratchFolder()
    : path((::access("/dev/shm", W_OK) == 0 ? fs::path("/dev/shm") : fs::temp_directory_path()) /
           "sliceprobe.XXXXXX") {
    if (::mkdtemp(path.data()) == nullptr) fail_with_errno(path, "create");
    ::umask(022);
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
}

FolderMachine::FolderMachine(const Recording& host) : Machine(path) {
    for (const auto& [file, text] : host.files) write(file, text);
    for (const auto& folder : host.folders) fs::create_directories(path + folder);
}

void FolderMachine::arm(std::size_t calls_before, Fault fault) {
    countdown_ = calls_before;
    fault_ = fault;
}

bool FolderMachine::disarm() {
    countdown_.reset();
    failing.clear();
    return std::exchange(struck_, false);
}

void FolderMachine::write(const std::string& file, const std::string& text, unsigned file_mode) {
    if (!mode(file)) fs::create_directories(path + folder_of(file));
    if (!(std::ofstream(path + file) << text << std::flush)) throw Error({file}, "cannot write");
    Machine::set_mode(file, file_mode);
}

std::map<std::string, std::string> FolderMachine::snapshot(const std::string& top) const {
    std::map<std::string, std::string> entries;
    for (std::vector<std::string> waiting{top}; !waiting.empty();) {
        const std::string folder = waiting.back() + '/';
        waiting.pop_back();
        for (const auto& name : source().list(folder, Entries::files)) {
            const Content content = *file(folder + name);
            entries[folder + name] = fmt::format("{:o} {}", content.mode, content.text);
        }
        for (const auto& name : source().list(folder, Entries::folders)) {
            entries[folder + name] = "folder";
            if (folder + name != "/sys/devices/system/cpu") waiting.push_back(folder + name);
        }
    }
    return entries;
}

bool FolderMachine::fails(const std::string& call) {
    calls.push_back(call);
    if (countdown_ && (*countdown_)-- == 0) {
        countdown_.reset();
        struck_ = true;
        if (fault_ == Fault::killed) throw Killed{};
        return true;
    }
    return (struck_ && fault_ == Fault::keeps_failing) ||
           std::ranges::any_of(failing,
                               [&](const std::string& part) { return call.find(part) != std::string::npos; });
}

void FolderMachine::step(const std::string& call) {
    if (fails(call)) throw Error("cannot " + call);
}

void FolderMachine::make_folder(const std::string& folder) {
    step("make " + folder);
    Machine::make_folder(folder);
}

void FolderMachine::remove_folder(const std::string& folder) {
    step("remove " + folder);
    Machine::remove_folder(folder);
}

void FolderMachine::put_file(const std::string& file, const Content& content) {
    try {
        step("put " + file);
    } catch (const Killed&) {
        write(folder_of(file) + "/.sliceprobe-draft.killed", content.text);
        throw;
    }
    Machine::put_file(file, content);
}

void FolderMachine::remove_file(const std::string& file) {
    step("remove " + file);
    Machine::remove_file(file);
}

void FolderMachine::set_mode(const std::string& file, unsigned file_mode) {
    step("chmod " + file);
    Machine::set_mode(file, file_mode);
}

int FolderMachine::write_knob(const std::string& file, const std::string& value) {
    if (fails("write " + file)) return EBUSY;
    std::string taken = value;
    if (const int error = kernel ? kernel(file, taken) : 0) return error;
    if (!mode(file)) return ENOENT;
    set_knob(file, taken);
    return 0;
}

int FolderMachine::set_affinity(int thread, const CpuSet& cpus) {
    if (fails(fmt::format("move {}", thread))) return EINVAL;
    set_cpus(std::to_string(thread), cpus.ranges());
    return 0;
}

void FolderMachine::set_cpus(const std::string& process, const std::string& cpus) {
    for (const auto& status :
         {fmt::format("/proc/{}/status", process), fmt::format("/proc/{0}/task/{0}/status", process)}) {
        const std::string text = file(status)->text;
        write(status, text.substr(0, text.rfind('\t') + 1) + cpus + '\n');
    }
}

std::string FolderMachine::cpus_of(int thread) const {
    const std::string status = *knob(fmt::format("/proc/{0}/task/{0}/status", thread));
    return status.substr(status.rfind('\t') + 1);
}

void FolderMachine::set_knob(const std::string& file, const std::string& value) {
    const auto cpus_before = knob(folder_of(file) + "/cpuset.cpus.effective");
    write(file, value + '\n');
    const std::string name = file.substr(file.rfind('/') + 1);
    if (name.starts_with("cpuset."))
        write(file + ".effective",
              (value.empty() ? *knob("/sys/fs/cgroup/" + name + ".effective") : value) + '\n');
    if (name == "nr_hugepages") write(folder_of(file) + "/free_hugepages", value + '\n');
    const auto cpus = knob(folder_of(file) + "/cpuset.cpus.effective");
    if (!forgets_pins || cpus == cpus_before) return;
    const std::string member =
        "0::" + folder_of(file).substr(std::string_view("/sys/fs/cgroup").size()) + '/';
    for (const auto& process : source().list("/proc", Entries::folders)) {
        if (knob("/proc/" + process + "/cgroup").value_or("").starts_with(member)) set_cpus(process, *cpus);
    }
}

// Like systemd, it does not take back a setting that no file names any longer.
void FolderMachine::realize(const std::string& slice) {
    std::map<std::string, std::string> drop_ins;
    for (const char* top : {"/etc/systemd/system/", "/etc/systemd/system.control/"}) {
        const std::string folder = top + slice + ".d/";
        for (const auto& name : source().list(folder, Entries::files)) {
            if (name.ends_with(".conf")) drop_ins[name] = file(folder + name)->text;
        }
    }
    const std::map<std::string_view, std::string> knobs{{"AllowedCPUs", "/cpuset.cpus"},
                                                        {"AllowedMemoryNodes", "/cpuset.mems"},
                                                        {"MemoryMax", "/memory.max"}};
    std::map<std::string, std::string> values;
    for (const auto& entry : drop_ins) {
        for (std::string_view rest = entry.second; !rest.empty();) {
            auto value = take_line(rest);
            if (const auto known = knobs.find(take_until(value, '=')); known != knobs.end())
                values["/sys/fs/cgroup/" + slice + known->second] = value == "infinity" ? "max" : value;
        }
    }
    for (const auto& [name, value] : values) {
        if (std::string taken = value; !kernel || kernel(name, taken) == 0) set_knob(name, taken);
    }
}

std::string FolderMachine::systemctl(const std::vector<std::string>& arguments) {
    if (arguments.front() == "show") return {};
    step(fmt::format("systemctl {}", fmt::join(arguments, " ")));
    const std::string folder = "/sys/fs/cgroup/" + arguments.back();
    if (arguments.front() == "stop") fs::remove_all(path + folder);
    // Like systemd 257, it changes no slice at a reload, but all of them when another one starts.
    if (arguments.front() == "restart" || (arguments.front() == "start" && !source().has_folder(folder))) {
        if (!arguments.back().ends_with(".slice")) return {};
        write(folder + "/cgroup.events", "populated 0\n");
        for (const auto& name : source().list("/sys/fs/cgroup", Entries::folders)) realize(name);
    }
    return {};
}

}  // namespace sliceprobe
