#include "parsers/libvirt/definitions.hpp"

#include <fmt/format.h>
#include <sstream>

#include "parsers/kernel/meminfo.hpp"
#include "parsers/libvirt/domain.hpp"
#include "parsers/libvirt/xml_values.hpp"

namespace sliceprobe {
namespace {

constexpr const char* definitions_folder = "/etc/libvirt/qemu";
constexpr unsigned most_vcpus_of_a_domain = 8192;

// The list of <vcpu> holds for each thread that has no pin of its own.
std::vector<DomainPin> pins_in(pugi::xml_node root, const File& file) {
    const auto vcpu = root.child("vcpu");
    const auto usual = domain_list<CpuSet>(vcpu, "cpuset", file);
    const unsigned count = std::min(vcpu.text().as_uint(1), most_vcpus_of_a_domain);
    const auto cputune = root.child("cputune");
    std::map<unsigned, CpuSet> own;
    for (const auto pin : cputune.children("vcpupin"))
        own[pin.attribute("vcpu").as_uint()] = domain_list<CpuSet>(pin, "cpuset", file);
    std::map<unsigned, bool> enabled;
    for (const auto each : root.child("vcpus").children("vcpu"))
        enabled[each.attribute("id").as_uint()] = each.attribute("enabled").as_bool();

    std::map<unsigned, CpuSet> plugged;
    std::map<unsigned, CpuSet> unplugged;
    for (unsigned index = 0; index < count; ++index) {
        const bool is_in =
            enabled.empty() ? index < vcpu.attribute("current").as_uint(count) : enabled[index];
        (is_in ? plugged : unplugged)[index] = own.contains(index) ? own.at(index) : usual;
    }
    auto pins = pins_of_vcpus(plugged, DomainPin::Of::vcpu);
    std::ranges::move(pins_of_vcpus(unplugged, DomainPin::Of::unplugged_vcpu), std::back_inserter(pins));
    const auto of_emulator = domain_list<CpuSet>(cputune.child("emulatorpin"), "cpuset", file);
    pins.push_back({DomainPin::Of::emulator, "emulator", of_emulator.empty() ? usual : of_emulator});
    for (const auto pin : cputune.children("iothreadpin")) {
        pins.push_back({DomainPin::Of::iothread,
                        fmt::format("iothread{}", pin.attribute("iothread").as_uint()),
                        domain_list<CpuSet>(pin, "cpuset", file)});
    }
    std::erase_if(pins, [](const DomainPin& pin) { return pin.cpus.empty(); });
    return pins;
}

Definition parse_definition(File file, Definition::Kind kind) {
    Domain domain = parse_domain(file);
    pugi::xml_document document;
    auto pins = pins_in(load_xml(document, file, {"domain", "virsh dumpxml"}), file);
    return {.name = std::move(domain.name),
            .kind = kind,
            .partition = std::move(domain.partition),
            .pins = std::move(pins),
            .memory = std::move(domain.memory),
            .node_lists = std::move(domain.node_lists),
            .vcpus = domain.vcpus};
}

// Once this user is refused one file, it would be refused the others too.
void for_each_domain_file(const FileSource& source, const std::string& folder, Definitions& definitions,
                          const std::function<void(File, const std::string& name)>& take) {
    try {
        for (const auto& name : source.list(folder, Entries::files)) {
            try {
                if (!name.ends_with(".xml")) continue;
                if (auto file = source.read_up_to(fmt::format("{}/{}", folder, name), domain_xml_limit))
                    take(std::move(*file), name);
            } catch (const Denied&) {
                throw;
            } catch (const Error& error) {
                definitions.troubles.emplace_back(error.what());
            }
        }
    } catch (const Error& error) {
        definitions.troubles.emplace_back(error.what());
    }
}

}  // namespace

std::optional<Definition> parse_unplugged_vcpus(File status) {
    // Most domains have all their vCPUs, and those need no parsing.
    if (status.text.find(" current=") == std::string::npos) return std::nullopt;
    pugi::xml_document document;
    std::ostringstream text;
    load_xml(document, status, {"domstatus", "libvirt"}).child("domain").print(text);
    Definition domain = parse_definition({status.path, text.str()}, Definition::Kind::running);
    std::erase_if(domain.pins, [](const DomainPin& pin) { return pin.of != DomainPin::Of::unplugged_vcpu; });
    return domain.pins.empty() ? std::nullopt : std::optional(std::move(domain));
}

Definitions read_definitions(const FileSource& source) {
    Definitions definitions;
    const auto add_defined = [&](File file, const std::string& name) {
        const std::string link = fmt::format("{}/autostart/{}", definitions_folder, name);
        const bool starts = source.read_link(link) || source.read_up_to(link, domain_xml_limit);
        definitions.domains.push_back(parse_definition(
            std::move(file), starts ? Definition::Kind::autostart : Definition::Kind::defined));
    };
    for_each_domain_file(source, definitions_folder, definitions, add_defined);
    source.forget(definitions_folder);
    // A recording has only the sizes from these files, and another reading of them would replace that.
    if (source.is_live()) {
        for_each_domain_file(source, std::string(status_folder), definitions,
                             [&](File file, const std::string&) {
                                 if (auto domain = parse_unplugged_vcpus(std::move(file)))
                                     definitions.domains.push_back(std::move(*domain));
                             });
    }
    if (definitions.domains.empty()) return definitions;
    definitions.default_page_size =
        std::max(Bytes{1024},
                 find_meminfo(source.require("/proc/meminfo"), "Hugepagesize").value_or(Bytes{2 * mebibyte}));
    return definitions;
}

}  // namespace sliceprobe
