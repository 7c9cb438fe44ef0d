#include "parsers/libvirt/status_file.hpp"

#include <fmt/format.h>

#include "parsers/libvirt/guest_memory.hpp"

namespace sliceprobe {
namespace {

std::optional<PresentSize> parse_present_size(File file) {
    try {
        pugi::xml_document document;
        auto declared =
            parse_guest_memory(load_xml(document, file, {"domstatus", "libvirt"}).child("domain"), file);
        const Bytes size = size_of(resident_parts(declared));
        declared.balloon.reset();
        return PresentSize{size, size_of(resident_parts(declared)) - size};
    } catch (const Error&) {
        return std::nullopt;
    }
}

// The file has the VM's disks, addresses and passwords.
std::string sizes_alone(const File& file) {
    const auto present = parse_present_size(file);
    if (!present) return {};
    return fmt::format(
        "<domstatus><domain><memory unit='b'>{}</memory><currentMemory unit='b'>{}</currentMemory></domain>"
        "</domstatus>\n",
        (present->size + present->ballooned).count, present->size.count);
}

}  // namespace

std::optional<PresentSize> read_present_size(const FileSource& source, const std::string& name) {
    if (name.find('/') != std::string::npos) return std::nullopt;
    try {
        auto file = source.read_redacted(fmt::format("{}/{}.xml", status_folder, name), domain_xml_limit,
                                         sizes_alone);
        return file ? parse_present_size(std::move(*file)) : std::nullopt;
    } catch (const Denied&) {
        throw;
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace sliceprobe
