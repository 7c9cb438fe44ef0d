#include "slicectl/fleet/scratch_file.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/write.hpp"

namespace sliceprobe {

ScratchFile::ScratchFile(std::string_view text) {
    const char* folder = std::getenv("TMPDIR");
    path_ = fmt::format("{}/slicectl.XXXXXX", folder == nullptr || *folder == '\0' ? "/tmp" : folder);
    const std::string where = "TMPDIR: " + path_.substr(0, path_.rfind('/'));
    const Descriptor fd(::mkstemp(path_.data()));
    if (!fd) fail_with_errno(where, "create a temporary file");
    write_all(fd.get(), text, path_);
}

ScratchFile::~ScratchFile() {
    ::unlink(path_.c_str());
}

}  // namespace sliceprobe
