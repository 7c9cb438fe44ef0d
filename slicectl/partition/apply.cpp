#include "slicectl/partition/apply.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <cstring>
#include <filesystem>

#include "base/id_list.hpp"
#include "base/quoting.hpp"
#include "base/write.hpp"
#include "model/partition/harm.hpp"
#include "output/screen.hpp"
#include "output/units.hpp"
#include "parsers/cgroup/values.hpp"
#include "slicectl/partition/host_state.hpp"
#include "slicectl/partition/steering.hpp"
#include "slicectl/system/systemd.hpp"
#include "slicectl/system/waiting.hpp"

namespace sliceprobe {
namespace {

// It is there from the first change to the last, so the next run knows of one that was killed.
constexpr const char* unfinished_mark = "/etc/sliceprobe/applied/unfinished";
constexpr const char* program_copy = "/usr/local/lib/sliceprobe/layout/slicectl";
constexpr std::array cgroup_knobs{"/cpuset.cpus", "/cpuset.mems", "/memory.max"};

std::string pool_path(const NodePages& pool) {
    const auto folder = is_folder("/sys/devices/system/node")
                            ? fmt::format("/sys/devices/system/node/node{}", pool.node)
                            : "/sys/kernel/mm";
    return fmt::format("{}/hugepages/hugepages-{}kB/nr_hugepages", folder, pool.page_size.kib());
}

std::string unset_value(const std::string& path) {
    return path.ends_with("/memory.max") ? "max" : "";
}

// What the kernel has of a share that it should not. Empty when they agree.
std::string difference(const Share& share) {
    const std::string folder = cgroup_root + share.name;
    const auto knob = [&](const char* name) {
        return File{folder + name, read_knob(folder + name).value_or(unset_value(name))};
    };
    if (!is_folder(folder)) return share.name + " is not running";
    if (const auto cpus = kernel_list<CpuSet>(knob("/cpuset.cpus.effective")); cpus != share.cpus)
        return fmt::format("{} has CPU '{}', not {}", share.name, cpus.ranges(), share.cpus.ranges());
    const std::string mems = share.mems.empty()
                                 ? read_knob(std::string(cgroup_root) + "cpuset.mems.effective").value_or("")
                                 : share.mems.ranges();
    if (knob("/cpuset.mems.effective").text != mems)
        return fmt::format("{} has node {}, not {}", share.name, knob("/cpuset.mems.effective").text, mems);
    const auto limit = parse_size_limit(knob("/memory.max"));
    const Bytes page{static_cast<std::uint64_t>(::getpagesize())};
    if (limit != (share.memory_max ? std::optional(share.memory_max->rounded_down_to(page)) : std::nullopt))
        return fmt::format("{} has the memory limit {}", share.name, knob("/memory.max").text);
    return {};
}

std::string first_difference(const Plan& plan) {
    for (const auto& share : plan.target.slices) {
        if (auto text = difference(share); !text.empty()) return text;
    }
    return {};
}

// A program that root runs at boot must lie where only root can write.
std::string program_for_boot(PathValues& files) {
    std::string self = std::filesystem::read_symlink("/proc/self/exe");
    if (self == "/usr/bin/slicectl" || self == "/usr/local/bin/slicectl") return self;
    files[program_copy] = read_named_file("/proc/self/exe", 512 * mebibyte).text;
    return program_copy;
}

// Stopping a slice would stop what runs in it.
void stop_if_empty(const std::string& slice) {
    if (read_knob(cgroup_root + slice + "/cgroup.events").value_or("").starts_with("populated 0"))
        systemctl({"stop", "--", slice});
}

void name_services_to_restart(const Plan& plan) {
    for (const auto& share : plan.target.slices) {
        for (std::string pattern : share.services) {
            if (pattern.ends_with("@.service")) pattern.insert(pattern.rfind('.'), "*");
            const std::string shown =
                systemctl({"show", "--property=ControlGroup", "--value", "--", pattern});
            for (std::string_view rest = shown; !rest.empty();) {
                const auto cgroup = take_line(rest);
                if (!cgroup.empty() && !cgroup.starts_with('/' + share.name + '/'))
                    print(printable(fmt::format("{} moves to {} when you restart it.",
                                                cgroup.substr(cgroup.rfind('/') + 1), share.name)) +
                          '\n');
            }
        }
    }
}

class Application {
public:
    Application(const Plan& plan, const Layout& layout) : plan_(plan), files_before_(our_files()) {
        for (auto& [path, text] : files_of(plan, layout, program_for_boot(files_)))
            files_[path] = std::move(text);
        if (const auto copy = read_if_present(program_copy, 512 * mebibyte))
            files_before_[program_copy] = copy->text;
        for (const auto& entry : files_before_) files_.try_emplace(entry.first);
        for (const auto& entry : files_) files_before_.try_emplace(entry.first);
    }

    void run() {
        const bool was_killed = read_knob(unfinished_mark).has_value();
        const bool differs = was_killed || files_ != files_before_ || !first_difference(plan_).empty();
        const Found found_before = found_;
        const Steering steering = steering_for(plan_, found_);
        note_what_is_there(steering);
        if (differs) {
            try {
                put_files({{unfinished_mark, ""}});
                divide();
            } catch (const std::exception& error) {
                restore(found_before, was_killed);
                throw Error(fmt::format("{}; the host is as it was", error.what()));
            }
        }
        const bool pools_changed = set_pools();
        if (!plan_.target.steers_interrupts && files_before_.contains(irqbalance_file)) release_irqbalance();
        const std::size_t moved = steer(plan_, steering);
        found_.save();
        put_files({{unfinished_mark, {}}});
        name_services_to_restart(plan_);
        for (const auto& change : differs || pools_changed ? plan_.changes : std::vector<std::string>{})
            print(folded("Changed: ", change));
        for (const auto& warning : plan_.warnings) print(folded("Warning: ", warning));
        print(differs || pools_changed || moved != 0
                  ? "The layout is in force.\n"
                  : "Nothing to change: the layout is already in force.\n");
    }

private:
    void note_what_is_there(const Steering& steering) {
        for (const auto& share : plan_.target.slices) {
            const std::string folder = cgroup_root + share.name;
            // Under units from `plan --output`, what is in force is already ours.
            const bool is_ours =
                files_before_.at(fmt::format("{}/{}.d/{}", unit_folder, share.name, drop_in_name))
                    .has_value();
            found_.note(folder, is_folder(folder) ? "running" : "stopped");
            for (const char* name : cgroup_knobs) {
                const std::string now = knobs_before_[folder + name] =
                    read_knob(folder + name).value_or(unset_value(name));
                found_.note(folder + name, is_ours ? unset_value(name) : now);
            }
        }
        for (const auto& pool : plan_.pools) {
            if (const auto now = read_knob(pool_path(pool)); now && now != std::to_string(pool.pages))
                found_.note(pool_path(pool), *now);
        }
        for (const auto& entry : steering.writes)
            found_.note(entry.first, read_knob(entry.first).value_or(""));
        for (const auto& entry : files_) {
            if (entry.first.starts_with(unit_folder)) found_.note(entry.first, "");
        }
        found_.save();
    }

    // systemd writes each slice's new cpuset over the old in one step, so no slice is ever without a CPU.
    void divide() {
        put_files(files_);
        // systemd does not take back a cpuset that it no longer sets.
        std::vector<std::string> left;
        for (const auto& [path, value] : found_.values()) {
            if (!path.starts_with(cgroup_root)) continue;
            const std::string name =
                path.substr(std::strlen(cgroup_root),
                            path.find('/', std::strlen(cgroup_root)) - std::strlen(cgroup_root));
            const Share* share = plan_.target.find(name);
            if (share != nullptr && share->mems.empty() && path.ends_with("/cpuset.mems"))
                restore_knob(path, "");
            if (share != nullptr) continue;
            left.push_back(path);
            if (path == cgroup_root + name) continue;
            knobs_before_[path] = read_knob(path).value_or(value);
            restore_knob(path, value);
        }
        systemctl({"daemon-reload"});
        std::vector<std::string> start{"start", "--"};
        for (const auto& share : plan_.target.slices) {
            if (!is_folder(cgroup_root + share.name)) start.push_back(started_.emplace_back(share.name));
        }
        if (!started_.empty()) systemctl(start);
        if (!Deadline(std::chrono::seconds(10)).poll_until([&] { return first_difference(plan_).empty(); }))
            throw Error("the kernel did not follow: " + first_difference(plan_));
        for (const auto& path : left) found_.drop(path);
    }

    void restore(const Found& found_before, bool was_killed) {
        put_files(files_before_);
        systemctl({"daemon-reload"});
        for (const auto& [path, value] : knobs_before_) restore_knob(path, value);
        for (const auto& name : started_) stop_if_empty(name);
        if (!was_killed) put_files({{unfinished_mark, {}}});
        found_before.save();
    }

    // Pools shrink first, to free memory for those that grow.
    bool set_pools() const {
        bool changed = false;
        for (const bool growing : {false, true}) {
            for (const auto& pool : plan_.pools) {
                const auto count = [&] {
                    return parse_unsigned(read_knob(pool_path(pool)).value_or("0"), {});
                };
                const auto before = count();
                if (before == pool.pages || (before < pool.pages) != growing) continue;
                write_knob(pool_path(pool), std::to_string(pool.pages));
                changed = changed || count() != before;
                if (count() >= pool.pages) continue;
                print(folded("", fmt::format("Node {} has only {} of its {} pages of {}. The rest are left "
                                             "for the next boot, when memory is not yet fragmented.",
                                             pool.node, count(), pool.pages, human(pool.page_size))));
            }
        }
        return changed;
    }

    const Plan& plan_;

    Found found_;
    PathValues files_;
    PathValues files_before_;
    std::map<std::string, std::string> knobs_before_;
    std::vector<std::string> started_;
};

// The slices and pools as `--undo` would leave them.
void refuse_harm_of_undo(const Facts& facts, const Found& found) {
    std::vector<Share> slices;
    const auto& values = found.values();
    for (const auto& entry : values) {
        const std::string& folder = entry.first;
        if (!values.contains(folder + "/memory.max")) continue;
        const auto knob = [&](const char* name) {
            return File{folder + name, values.contains(folder + name) ? values.at(folder + name) : ""};
        };
        const auto cpus = kernel_list<CpuSet>(knob("/cpuset.cpus"));
        slices.push_back({folder.substr(std::strlen(cgroup_root)),
                          cpus.empty() ? facts.host.topology.online : cpus,
                          kernel_list<NodeSet>(knob("/cpuset.mems")), parse_size_limit(knob("/memory.max"))});
    }
    std::vector<NodePages> pools;
    for (const auto& node : facts.host.topology.nodes) {
        for (const auto& pool : node.pools) {
            if (const auto had = values.find(pool_path({node.id, pool.page_size})); had != values.end())
                pools.push_back({node.id, pool.page_size, parse_unsigned(had->second, {had->first})});
        }
    }
    refuse_harm(facts, slices, pools);
}

}  // namespace

void apply_plan(const Plan& plan, const Layout& layout, const Facts& facts) {
    refuse_harm(facts, plan.target.slices, plan.pools);
    Application(plan, layout).run();
}

void undo_layout(const Facts& facts) {
    Found found;
    PathValues files = our_files();
    if (files.empty() && found.values().empty() && !is_folder(std::string(Applied::folder)))
        return print("Nothing to undo: no layout is applied.\n");
    refuse_harm_of_undo(facts, found);
    put_files({{unfinished_mark, ""}});
    for (auto& entry : files) entry.second.reset();
    files[program_copy] = {};
    for (const auto& entry : found.values()) {
        if (entry.first.starts_with(unit_folder)) files[entry.first] = {};
    }
    put_files(files);
    release_irqbalance();
    for (const auto& [path, value] : found.values()) {
        if (!path.starts_with(unit_folder) && !is_folder(path)) restore_knob(path, value);
    }
    // The administrator's own units have the last word.
    systemctl({"daemon-reload"});
    const auto had = found.values();
    for (const auto& [path, value] : had) {
        if (value == "stopped") stop_if_empty(path.substr(std::strlen(cgroup_root)));
        found.drop(path);
    }
    found.save();
    put_files({{unfinished_mark, {}}});
    print("The layout is undone. Services that it moved go back when you restart them.\n");
}

void lock_layout() {
    constexpr const char* path = "/run/sliceprobe-layout.lock";
    const int fd = ::open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) fail_with_errno(path, "open");
    if (!Deadline(std::chrono::seconds(100)).poll_until([&] { return ::flock(fd, LOCK_EX | LOCK_NB) == 0; }))
        throw Error({path}, "another apply is still running after 100 s");
}

}  // namespace sliceprobe
