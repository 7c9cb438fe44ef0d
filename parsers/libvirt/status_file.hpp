#pragma once

#include "model/host/guest.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

constexpr std::string_view status_folder = "/run/libvirt/qemu";
constexpr std::size_t domain_xml_limit = 4 * mebibyte;

/// A running guest's size, after what was plugged in or ballooned out since its start.
struct PresentSize {
    Bytes size;
    Bytes ballooned;
};

/// From libvirt's own record of the VM. None where that is absent or damaged. Throws `Denied` to all but
/// root.
std::optional<PresentSize> read_present_size(const FileSource& source, const std::string& name);

}  // namespace sliceprobe
