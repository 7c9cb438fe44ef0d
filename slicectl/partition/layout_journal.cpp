#include "slicectl/partition/layout_journal.hpp"

#include <fmt/format.h>

#include "base/id_list.hpp"
#include "output/units.hpp"
#include "parsers/cgroup/values.hpp"
#include "parsers/systemd/unit_file.hpp"
#include "slicectl/change/kernel_files.hpp"

namespace sliceprobe {
namespace {

constexpr const char* found_file = "/etc/sliceprobe/applied/found";
constexpr const char* found_until_boot_file = "/run/sliceprobe-found";
constexpr const char* unfinished_file = "/etc/sliceprobe/applied/unfinished";

void adopt_with_folder(Journal& journal, const std::string& path) {
    if (journal.earlier.files.contains(path)) return;
    journal.adopt(path);
    const auto is_ours = [](const std::string& folder) {
        return folder.ends_with(".d") || folder.starts_with("/usr/local/lib/sliceprobe");
    };
    for (auto folder = folder_of(path); is_ours(folder); folder = folder_of(folder))
        journal.adopt_folder(folder);
}

// The number that follows `start` in a path.
unsigned number_after(std::string_view start, const File& line) {
    const std::string_view rest = std::string_view(line.path).substr(line.path.rfind(start) + start.size());
    return static_cast<unsigned>(
        parse_unsigned(rest.substr(0, rest.find_first_not_of("0123456789")), line.place(), UINT32_MAX));
}

void add_found_setting(State& earlier, const File& line) {
    std::string_view file = std::string_view(line.path).substr(cgroup_root.size());
    const std::string name(take_until(file, '/'));
    if (!is_top_unit(name)) throw Error(line.place(), "not a slice directly below the root");
    SliceState& slice = earlier.slices[name];
    if (file.empty()) slice.running = line.text != "stopped" || name == "init.scope";
    if (file == "cpuset.cpus") slice.cpus = kernel_list<CpuSet>(line);
    if (file == "cpuset.mems") slice.mems = kernel_list<NodeSet>(line);
    if (file == "memory.max") slice.memory_max = parse_size_limit(line);
}

// Release 1.1 kept a line for each file: its path, a space and the value that it had.
void add_found(Journal& journal, const File& line) {
    State& earlier = journal.earlier;
    const std::string& path = line.path;
    if (path.starts_with(unit_folder)) {
        adopt_with_folder(journal, path);
    } else if (path.starts_with(cgroup_root)) {
        add_found_setting(earlier, line);
    } else if (path.ends_with("kB/nr_hugepages")) {
        const unsigned node = path.starts_with("/sys/kernel/mm/") ? 0 : number_after("/node", line);
        earlier.pools[{node, Bytes::from_kib(number_after("/hugepages-", line))}] =
            parse_unsigned(line.text, line.place());
    } else if (path.ends_with("/smp_affinity_list")) {
        earlier.interrupts[number_after("/irq/", line)] = kernel_list<CpuSet>(line);
    } else if (path == mask_file(Mask::workqueues) || path == mask_file(Mask::new_interrupts)) {
        earlier.masks[path.starts_with("/proc/") ? Mask::new_interrupts : Mask::workqueues] =
            kernel_mask(line);
    } else {
        throw Error(line.place(), "not a file that apply changes");
    }
}

void follow_own_units(SliceState& slice, std::vector<File> files, Bytes host_memory) {
    std::erase_if(files, [](const File& file) { return file.path.ends_with(drop_in_name); });
    const UnitSettings unit = parse_unit_settings(files, host_memory);
    if (unit.named.contains("AllowedCPUs")) slice.cpus = unit.cpus ? unit.cpus->value : CpuSet{};
    if (unit.named.contains("AllowedMemoryNodes")) slice.mems = unit.mems ? unit.mems->value : NodeSet{};
    if (unit.named.contains("MemoryMax"))
        slice.memory_max = unit.memory_max ? std::optional(unit.memory_max->value) : std::nullopt;
}

}  // namespace

const JournalPlace& layout_journal_place() {
    static const JournalPlace place{"/etc/sliceprobe/applied/journal.json",
                                    "/run/sliceprobe-layout/journal.json",
                                    {found_file, found_until_boot_file, unfinished_file}};
    return place;
}

Journal read_layout_journal(const Machine& machine) {
    Journal journal = read_journal(machine, layout_journal_place());
    Journal found;
    for (const char* path : {found_file, found_until_boot_file}) {
        const std::string text = machine.file(path).value_or(Content{}).text;
        try {
            for (std::string_view rest = text; !rest.empty();) {
                auto value = take_line(rest);
                const std::string file(take_until(value, ' '));
                if (!file.empty()) add_found(found, {file, std::string(value)});
            }
        } catch (const Error& error) {
            throw Error({machine.root() + path}, error.what());
        }
    }
    journal.earlier = completed(std::move(found.earlier), journal.earlier);
    journal.unfinished = journal.unfinished || machine.file(unfinished_file);
    return journal;
}

void adopt_layout_files(Journal& journal, const Machine& machine) {
    std::vector<std::string> paths{boot_unit,       late_unit,         applied_layout_file,
                                   irqbalance_file, boot_program_copy, std::string(Applied::file)};
    for (const auto& name : machine.source().list(unit_folder, Entries::folders))
        paths.push_back(fmt::format("{}/{}/{}", unit_folder, name, drop_in_name));
    for (const auto& path : paths) {
        if (machine.mode(path) || machine.file(path)) adopt_with_folder(journal, path);
    }
}

Journal with_all_of_ours(Journal journal, const Machine& machine, Bytes host_memory) {
    adopt_layout_files(journal, machine);
    for (const auto& entry : journal.earlier.files) {
        const std::string folder = folder_of(entry.first);
        const std::string unit = folder.substr(folder.rfind('/') + 1, folder.size() - folder.rfind('/') - 3);
        if (entry.first.ends_with(drop_in_name) && is_top_unit(unit))
            journal.earlier.slices.try_emplace(unit);
    }
    for (auto& [name, slice] : journal.earlier.slices) {
        if (name != "init.scope")
            follow_own_units(slice, read_unit_files(machine.source(), name), host_memory);
    }
    return journal;
}

}  // namespace sliceprobe
