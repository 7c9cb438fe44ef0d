#pragma once

#include "base/file.hpp"
#include "model/capacity/admission.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

constexpr std::size_t domain_xml_limit = 4 * mebibyte;

Domain parse_domain(File file);

/// A running VM that can be resized has its largest size on its command line. Root can read the present one.
std::optional<Bytes> read_present_size(const FileSource& source, const std::string& name);

}  // namespace sliceprobe
