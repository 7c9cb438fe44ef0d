#pragma once

#include "base/file.hpp"
#include "model/capacity/admission.hpp"
#include "parsers/libvirt/status_file.hpp"

namespace sliceprobe {

Domain parse_domain(File file);

}  // namespace sliceprobe
