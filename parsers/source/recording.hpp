#pragma once

#include "model/host/recording.hpp"
#include "parsers/source/file_source.hpp"
#include "parsers/source/path_index.hpp"

namespace sliceprobe {

constexpr std::size_t recording_size_limit = 32 * mebibyte;

/// The path of a folder or a link ends in a slash, and a link's text is its target.
PathIndex parse_recording(const File& file);

class RecordingSource final : public FileSource {
public:
    RecordingSource(PathIndex entries, std::string name);
    RecordingSource(const Recording& recording, std::string name);

    std::optional<File> read_up_to(std::string path, std::size_t limit) const override;
    std::vector<std::string> list(const std::string& folder, Entries kind) const override;
    bool has_folder(const std::string& path) const override;
    std::optional<std::string> read_link(const std::string& path) const override;
    std::string prefix() const override { return name_ + ": "; }
    bool can_change() const override { return false; }

private:
    PathIndex entries_;
    std::string name_;
};

}  // namespace sliceprobe
