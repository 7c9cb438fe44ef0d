#include "parsers/libvirt/qemu_command.hpp"

#include <fmt/format.h>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "base/id_list.hpp"

namespace sliceprobe {
namespace {

/// The properties of one option. The values of a repeated key, or of a list, are joined by commas.
using Properties = std::map<std::string, std::string, std::less<>>;

void add_property(Properties& properties, const std::string& key, const std::string& value) {
    std::string& joined = properties[key];
    joined.append(joined.empty() ? "" : ",").append(value);
}

// "a=1,b=2", in which a doubled comma stands for a comma. The first may lack its key.
Properties listed_properties(std::string_view list, const char* first_key) {
    Properties properties;
    for (bool first = true; !list.empty(); first = false) {
        std::string item(take_until(list, ','));
        while (list.starts_with(',')) {
            list.remove_prefix(1);
            item.append(",").append(take_until(list, ','));
        }
        if (const auto at = item.find('='); at != std::string::npos) {
            add_property(properties, item.substr(0, at), item.substr(at + 1));
        } else if (first) {
            properties[first_key] = item;
        }
    }
    return properties;
}

// libvirt writes objects as JSON since 7.2, and devices since 8.1.
Properties object_properties(std::string_view text) {
    using nlohmann::json;
    if (!text.starts_with('{')) return listed_properties(text, "driver");
    const json object = json::parse(
        text, [](int depth, json::parse_event_t /*event*/, json& /*value*/) { return depth <= 2; }, false);
    Properties properties;
    if (!object.is_object()) return properties;
    for (const auto& [key, value] : object.items()) {
        for (const json& item : value)
            add_property(properties, key, item.is_string() ? item.get<std::string>() : item.dump());
    }
    return properties;
}

std::optional<Bytes> qemu_size(std::string_view text, char usual_unit) {
    const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
    if (digits.empty()) return std::nullopt;  // Most guests have no `maxmem`, and an exception is slow.
    const auto power = std::string_view("bkmgt").find(
        digits == text ? usual_unit : lower_case(text.substr(digits.size(), 1)).front());
    try {
        if (power == std::string_view::npos) return std::nullopt;
        return Bytes{parse_decimal(digits, std::uint64_t{1} << (10 * power), {}).rounded_up};
    } catch (const Error&) {
        return std::nullopt;
    }
}

MemoryPart part_in(Properties& backend) {
    MemoryPart part{qemu_size(backend["size"], 'b').value_or(Bytes{})};
    try {
        if (backend["policy"] == "bind") part.nodes = typed_list<NodeSet>(backend["host-nodes"], {});
    } catch (const Error&) {
        part.nodes = {};
    }
    return part;
}

bool is_shared(Properties& backend) {
    const std::string& share = backend["share"];
    return share == "true" || share == "on" || share == "yes" ||
           (share.empty() && (backend["qom-type"] + backend["driver"]).ends_with("memfd"));
}

bool is_boot_memory(const std::string& id) {
    return id.starts_with("ram-node") || id.ends_with(".ram");
}

void add_pinning_device(QemuCommand& command, Properties device) {
    const std::string driver = device["driver"] + device["type"];
    if (!driver.starts_with("vfio") && driver.find("vhost-vdpa") == std::string::npos) return;
    command.pins_memory = true;
    // QEMU lets the PCI domain be left out.
    if (const std::string& host = device["host"]; !host.empty())
        command.pci_devices.push_back(lower_case(std::ranges::count(host, ':') == 1 ? "0000:" + host : host));
}

// A device names its backend. Without one, the names that libvirt gives tell what the backend is for.
DeclaredMemory declared_by(Bytes at_boot, std::vector<Properties>& backends,
                           std::map<std::string, Properties>& devices) {
    using Kind = DeclaredMemory::Kind;
    DeclaredMemory declared;
    for (auto& backend : backends) {
        const std::string& id = backend["id"];
        Properties& device = devices[id];
        const std::string& driver = device["driver"];
        MemoryPart part = part_in(backend);
        if (driver == "pc-dimm" || (driver.empty() && id.starts_with("memdimm"))) {
            declared.regions.push_back({std::move(part)});
        } else if (driver.starts_with("virtio-mem")) {
            declared.regions.push_back({std::move(part), Kind::virtio_mem,
                                        qemu_size(device["requested-size"], 'b').value_or(Bytes{})});
        } else if (driver.ends_with("nvdimm")) {
            declared.regions.push_back(
                {std::move(part), is_shared(backend) ? Kind::not_ram : Kind::private_file});
        } else if (driver.empty() && is_boot_memory(id)) {
            at_boot = at_boot - part.size;
            declared.regions.push_back({std::move(part)});
        }
    }
    declared.regions.push_back({{at_boot}});
    return declared;
}

}  // namespace

std::string QemuCommand::text() const {
    std::string line = fmt::format("{0}{1}-smp{1}{2}{1}", is_qemu ? "qemu" : "program", '\0', vcpus);
    if (memory) {
        line += fmt::format("-m{0}{1}B{2}{0}", '\0', memory->count,
                            most_memory == Bytes{} ? "" : fmt::format(",maxmem={}B", most_memory.count));
    }
    if (pins_memory) line += fmt::format("-device{0}vfio-pci{0}", '\0');
    for (const auto& address : pci_devices)
        line += fmt::format("-device{0}vfio-pci,host={1}{0}", '\0', address);
    for (const auto& part :
         parts.empty() && shares_memory ? std::vector{MemoryPart{memory.value_or(Bytes{})}} : parts) {
        line += fmt::format("-object{}memory-backend-{},id=ram-node,size={},policy=bind", '\0',
                            shares_memory ? "memfd" : "ram", part.size.count);
        for (const unsigned node : part.nodes) line += fmt::format(",host-nodes={}", node);
        line += '\0';
    }
    if (name.empty()) return line;
    line += fmt::format("-name{}guest=", '\0');
    for (const char c : name) line.append(c == ',' ? 2 : 1, c);
    return line + '\0';
}

QemuCommand parse_qemu_command(std::string_view text) {
    const auto program = text.substr(0, text.find('\0'));
    const auto name = program.substr(program.rfind('/') + 1);
    QemuCommand command{.is_qemu = name.starts_with("qemu") || name == "kvm"};
    std::vector<Properties> backends;
    std::map<std::string, Properties> devices;
    for (std::string_view option; !text.empty();) {
        const auto word = take_until(text, '\0');
        if (option == "-name") command.name = listed_properties(word, "guest")["guest"];
        if (option == "-m") {
            Properties sizes = listed_properties(word, "size");
            command.memory = qemu_size(sizes["size"], 'm');
            command.most_memory = qemu_size(sizes["maxmem"], 'b').value_or(Bytes{});
        }
        if (option == "-object" && word.find("size") != std::string_view::npos)
            backends.push_back(object_properties(word));
        if (option == "-device" && word.find("memdev") != std::string_view::npos) {
            Properties device = object_properties(word);
            devices[device["memdev"]] = device;
        }
        if ((option == "-device" || option == "-netdev" || option == "-blockdev") &&
            (word.find("vfio") != std::string_view::npos || word.find("vdpa") != std::string_view::npos))
            add_pinning_device(command, object_properties(word));
        if (option == "-smp") {
            const std::string count = listed_properties(word, "cpus")["cpus"];
            std::from_chars(count.data(), count.data() + count.size(), command.vcpus);
        }
        option = word.starts_with("--") ? word.substr(1) : word;
    }
    if (!command.memory) return command;
    command.parts = resident_parts(declared_by(*command.memory, backends, devices));
    command.memory = size_of(command.parts);
    Bytes shared;
    for (auto& backend : backends) {
        const bool is_guest = is_boot_memory(backend["id"]) || !devices[backend["id"]]["driver"].empty();
        if (is_guest && is_shared(backend)) shared += part_in(backend).size;
    }
    command.shares_memory = shared > Bytes{} && shared >= *command.memory;
    if (std::ranges::all_of(command.parts, [](const MemoryPart& part) { return part.nodes.empty(); }))
        command.parts.clear();
    return command;
}

}  // namespace sliceprobe
