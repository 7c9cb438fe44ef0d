#pragma once

#include <string>
#include <string_view>

namespace sliceprobe {

/// A file for as long as this object lasts. OpenNebula's commands take nothing but a regular file, even an
/// empty one.
class ScratchFile {
public:
    explicit ScratchFile(std::string_view text);
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;
    ~ScratchFile();

    const std::string& path() const { return path_; }

private:
    std::string path_;
};

}  // namespace sliceprobe
