#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include "parsers/kernel/hardware.hpp"

namespace sliceprobe {
namespace {

std::string parent_of(const std::string& path) {
    return path.substr(0, path.rfind('/'));
}

bool is_pci_address(std::string_view name) {
    return name.size() >= 12 && std::ranges::count(name, ':') == 2 && name[name.size() - 2] == '.' &&
           name.find_first_not_of("0123456789abcdef:.") == std::string_view::npos;
}

// udev names a USB adapter after its MAC address.
bool holds_an_address(const std::string& name) {
    return (name.starts_with("enx") || name.starts_with("wlx")) && name.size() >= 15;
}

std::string followed(const FileSource& source, const std::string& path) {
    auto target = source.read_link(path);
    if (!target) return path;
    if (target->starts_with(source.prefix() + '/')) target->erase(0, source.prefix().size());
    std::string real = (std::filesystem::path(parent_of(path)) / *target).lexically_normal();
    if (real.size() > 1 && real.ends_with('/')) real.pop_back();
    return real;
}

Bytes parse_address(std::string_view text, const Place& place) {
    const auto digits = text.substr(text.starts_with("0x") ? 2 : 0);
    Bytes address;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), address.count, 16);
    if (error != std::errc{} || end != digits.end()) throw Error(place, text, "not a hexadecimal number");
    return address;
}

class DeviceReader {
public:
    explicit DeviceReader(const FileSource& source) : source_(source) {}

    std::vector<Device> all() {
        std::vector<Device> devices;
        std::set<std::string> disks;
        const auto add = [&](const std::string& folder, Device::Kind kind) {
            for (const auto& name : source_.list(folder, Entries::folders)) {
                if (kind == Device::Kind::disk && !disks.insert(name).second) continue;
                Device device = read(folder, name, kind);
                if (!device.nodes.empty() || device.has_unknown_node) devices.push_back(std::move(device));
            }
        };
        add("/sys/class/net", Device::Kind::network);
        add("/sys/class/block", Device::Kind::disk);
        add("/sys/block", Device::Kind::disk);
        add("/sys/bus/pci/devices", Device::Kind::pci);
        return devices;
    }

private:
    // NOLINTNEXTLINE(misc-no-recursion): at most `most_layers` deep
    Device read(const std::string& folder, const std::string& name, Device::Kind kind) {
        const std::string entry = (folder + '/').append(name);
        Device device{.name = name, .kind = kind};
        // An entry is known before it is read, so a loop ends.
        if (const auto [known, is_new] = seen_.try_emplace(entry, device); !is_new || depth_ > most_layers)
            return known->second;
        const std::string real = followed(source_, entry);
        std::string whole = real;
        if (kind == Device::Kind::disk && source_.read(real + "/partition")) {
            device.kind = Device::Kind::partition;
            whole = parent_of(real);
        }
        ++depth_;
        if (!add_lower_devices(device, folder, whole))
            add_hardware(device, kind == Device::Kind::pci ? whole : followed(source_, whole + "/device"),
                         whole);
        --depth_;
        if (kind == Device::Kind::disk) {
            device.alias = source_.read(real + "/dm/name").value_or(File{}).value();
            source_.forget(real + "/dm/name");
        }
        if ((device.nodes.empty() && !device.has_unknown_node) || holds_an_address(name)) {
            for (const auto& path : {entry, real}) source_.forget(path);
        }
        return seen_[entry] = device;
    }

    // NOLINTNEXTLINE(misc-no-recursion): through read
    bool add_lower_devices(Device& device, const std::string& folder, const std::string& real) {
        if (device.kind == Device::Kind::pci) return false;
        const bool is_network = device.kind == Device::Kind::network;
        const std::string list = is_network ? real : real + "/slaves";
        const std::string_view prefix = is_network ? "lower_" : "";
        bool any = false;
        for (const Entries kind : {Entries::folders, Entries::files}) {
            for (const auto& link : source_.list(list, kind)) {
                if (!link.starts_with(prefix)) continue;
                const Device lower = read(folder, link.substr(prefix.size()),
                                          is_network ? Device::Kind::network : Device::Kind::disk);
                if (lower.nodes.empty() && !lower.has_unknown_node) continue;
                if (const auto path = (list + '/').append(link);
                    !holds_an_address(lower.name) && !source_.read_link(path))
                    source_.has_folder(path);
                device.nodes = device.nodes | lower.nodes;
                device.has_unknown_node = device.has_unknown_node || lower.has_unknown_node;
                for (const auto& pci : lower.pci_folders) {
                    if (std::ranges::count(device.pci_folders, pci) == 0) device.pci_folders.push_back(pci);
                }
                any = true;
            }
        }
        return any;
    }

    // A virtio interface or a disk has no numa_node of its own. The nearest ancestor that has one decides.
    bool add_nearest_node(Device& device, const std::string& start) const {
        for (std::string folder = start; std::ranges::count(folder, '/') > 2; folder = parent_of(folder)) {
            const auto file = source_.read(folder + "/numa_node");
            if (!file) continue;
            const auto node = parse_signed(file->value(), file->place());
            if (node >= 0 && node <= NodeSet::max_id) device.nodes.insert(static_cast<unsigned>(node));
            device.has_unknown_node = device.has_unknown_node || node < 0;
            while (!folder.empty() && !is_pci_address(folder.substr(folder.rfind('/') + 1)))
                folder = parent_of(folder);
            if (!folder.empty()) device.pci_folders.push_back(folder);
            return true;
        }
        return false;
    }

    void add_hardware(Device& device, const std::string& start, const std::string& real) const {
        // With multipath, a namespace belongs to a subsystem, and that to each of its controllers.
        if (start.find("/nvme-subsystem/") != std::string::npos) {
            const std::string subsystem = parent_of(real);
            for (const auto& name : source_.list(subsystem, Entries::folders)) {
                if (name.starts_with("nvme") && name.find('n', 4) == std::string::npos)
                    add_nearest_node(device, followed(source_, (subsystem + '/').append(name)));
            }
        } else if (!add_nearest_node(device, start) && start.find("/virtual/") == std::string::npos) {
            device.has_unknown_node = source_.has_folder(start);
        }
    }

    static constexpr int most_layers = 16;  ///< Such as a bridge on a VLAN on a bond.

    const FileSource& source_;
    std::map<std::string, Device> seen_;
    int depth_ = 0;
};

}  // namespace

std::vector<Device> read_devices(const FileSource& source) {
    return DeviceReader(source).all();
}

// Each line of `resource` is a window's start, end and flags. The first six are the device's own.
Bytes read_pci_windows(const FileSource& source, std::span<const std::string> addresses) {
    constexpr int own_windows = 6;
    Bytes size;
    for (const auto& address : addresses) {
        if (!is_pci_address(address)) continue;
        const File file =
            source.read(followed(source, "/sys/bus/pci/devices/" + address) + "/resource").value_or(File{});
        std::string_view rest = file.text;
        for (int i = 0; i < own_windows && !trim(rest).empty(); ++i) {
            auto line = take_until(rest, '\n');
            const Bytes start = parse_address(take_word(line), file.place(i + 1));
            size += parse_address(take_word(line), file.place(i + 1)) - start;
        }
    }
    return size;
}

}  // namespace sliceprobe
