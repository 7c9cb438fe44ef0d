#include "slicectl/partition/host_state.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <filesystem>

#include "base/descriptor.hpp"
#include "base/replace_file.hpp"
#include "output/units.hpp"
#include "slicectl/system/self.hpp"

namespace sliceprobe {
namespace {

constexpr const char* lasting_file = "/etc/sliceprobe/applied/found";
constexpr const char* passing_file = "/run/sliceprobe-found";

bool lasts(const std::string& path) {
    return path.starts_with(cgroup_root) || path.starts_with("/etc/");
}

void remove_with_folders(const std::filesystem::path& path) {
    std::error_code ignored;
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) fail_with_errno(path.string(), "remove");
    for (const auto& entry : std::filesystem::directory_iterator(path.parent_path(), ignored)) {
        if (is_draft(entry.path().filename().string()) && path.parent_path() != "/run")
            std::filesystem::remove(entry, ignored);
    }
    const auto is_ours = [](const std::string& folder) {
        return folder.ends_with(".d") || folder.find("/sliceprobe") != std::string::npos;
    };
    for (auto folder = path.parent_path(); is_ours(folder); folder = folder.parent_path())
        ::rmdir(folder.c_str());
}

}  // namespace

std::optional<std::string> read_knob(const std::string& path) {
    try {
        const auto file = live_host().read(path);
        return file ? std::optional<std::string>(file->value()) : std::nullopt;
    } catch (const Changed&) {
        return std::nullopt;
    }
}

bool write_knob(const std::string& path, const std::string& value) {
    const Descriptor fd(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return fd && ::write(fd.get(), (value + '\n').data(), value.size() + 1) >= 0;
}

bool restore_knob(const std::string& path, const std::string& value) {
    if (read_knob(path).value_or(value) == value || write_knob(path, value)) return true;
    const auto all = read_knob(path.ends_with(".cpus") ? "/sys/devices/system/cpu/possible"
                                                       : std::string(cgroup_root) + "cpuset.mems.effective");
    return value.empty() && all && write_knob(path, *all);
}

// The boot unit comes first and goes first, so that a reboot after a kill finishes an apply and not an undo.
void put_files(const PathValues& files) {
    std::vector<const PathValues::value_type*> order;
    order.reserve(files.size());
    for (const auto& entry : files) order.push_back(&entry);
    std::ranges::stable_partition(order, [](const auto* entry) {
        return entry->first == applied_layout_file || entry->first == boot_unit ||
               entry->first == late_unit || entry->first.find("/multi-user.target.d/") != std::string::npos;
    });
    for (const auto* entry : order) {
        const auto& [path, text] = *entry;
        if (!text) {
            remove_with_folders(path);
        } else if (const auto now = read_if_present(path, 512 * mebibyte); !now || now->text != *text) {
            std::filesystem::create_directories(std::filesystem::path(path).parent_path());
            replace_file(path, *text, text->starts_with("\177ELF") ? 0755 : 0644);
        }
    }
}

PathValues our_files() {
    std::vector<std::string> paths{boot_unit, late_unit, applied_layout_file, irqbalance_file,
                                   std::string(Applied::file)};
    for (const auto& name : live_host().list(unit_folder, Entries::folders))
        paths.push_back(fmt::format("{}/{}/{}", unit_folder, name, drop_in_name));
    PathValues files;
    for (const auto& path : paths) {
        if (const auto file = read_if_present(path, 16 * mebibyte)) files[path] = file->text;
    }
    return files;
}

// A line for each path: the path, a space and the value.
Found::Found() {
    for (const char* path : {lasting_file, passing_file}) {
        const File file = read_if_present(path, 16 * mebibyte).value_or(File{});
        for (std::string_view rest = file.text; !rest.empty();) {
            auto value = take_line(rest);
            const std::string key(take_until(value, ' '));
            if (!key.empty()) values_.emplace(key, value);
        }
    }
}

void Found::save() const {
    PathValues files{{lasting_file, {}}, {passing_file, {}}};
    for (const auto& [path, value] : values_) {
        auto& text = files[lasts(path) ? lasting_file : passing_file];
        if (!text) text.emplace();
        *text += fmt::format("{} {}\n", path, value);
    }
    put_files(files);
}

}  // namespace sliceprobe
