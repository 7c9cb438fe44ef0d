#include "parsers/libvirt/definitions.hpp"

#include <fmt/format.h>

#include "parsers/kernel/meminfo.hpp"
#include "parsers/libvirt/domain.hpp"

namespace sliceprobe {
namespace {

constexpr const char* definitions_folder = "/etc/libvirt/qemu";

// The list of <vcpu> holds for each thread that has no pin of its own.
std::vector<DomainPin> pins_in(pugi::xml_node root, const File& file) {
    const auto usual = domain_list<CpuSet>(root.child("vcpu"), "cpuset", file);
    const auto cputune = root.child("cputune");
    std::map<unsigned, CpuSet> own;
    for (const auto pin : cputune.children("vcpupin"))
        own[pin.attribute("vcpu").as_uint()] = domain_list<CpuSet>(pin, "cpuset", file);
    std::map<unsigned, CpuSet> plugged;
    std::map<unsigned, CpuSet> unplugged;
    const auto is_plugged = plugged_vcpus(root);
    for (unsigned index = 0; index < is_plugged.size(); ++index)
        (is_plugged[index] ? plugged : unplugged)[index] = own.contains(index) ? own.at(index) : usual;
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

Definition parse_definition(pugi::xml_node root, const File& file, Definition::Kind kind) {
    Domain domain = parse_domain(root, file);
    return {.name = std::move(domain.name),
            .kind = kind,
            .partition = std::move(domain.partition),
            .pins = pins_in(root, file),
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
    const auto root = load_xml(document, status, {"domstatus", "libvirt"}).child("domain");
    Definition domain = parse_definition(root, status, Definition::Kind::running);
    std::erase_if(domain.pins, [](const DomainPin& pin) { return pin.of != DomainPin::Of::unplugged_vcpu; });
    return domain.pins.empty() ? std::nullopt : std::optional(std::move(domain));
}

Definitions read_definitions(const FileSource& source) {
    Definitions definitions;
    const auto add_defined = [&](File file, const std::string& name) {
        const std::string link = fmt::format("{}/autostart/{}", definitions_folder, name);
        const bool starts = source.read_link(link) || source.read_up_to(link, domain_xml_limit);
        pugi::xml_document document;
        const auto root = load_xml(document, file, {"domain", "virsh dumpxml"});
        definitions.domains.push_back(
            parse_definition(root, file, starts ? Definition::Kind::autostart : Definition::Kind::defined));
    };
    for_each_domain_file(source, definitions_folder, definitions, add_defined);
    source.forget(definitions_folder);
    // A recording keeps only the sizes from these files. Reading them here would put all their text into it.
    if (source.is_live()) {
        for_each_domain_file(source, std::string(status_folder), definitions,
                             [&](File file, const std::string&) {
                                 if (auto domain = parse_unplugged_vcpus(std::move(file)))
                                     definitions.domains.push_back(std::move(*domain));
                             });
    }
    if (!definitions.domains.empty()) definitions.default_page_size = read_default_page_size(source);
    return definitions;
}

}  // namespace sliceprobe
