#pragma once

#include <deque>

#include "model/host/recording.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

constexpr std::size_t recording_size_limit = 32 * mebibyte;

/// A file is `PATH NUL TEXT`, a folder is `PATH/`, and a link is `PATH/ NUL TARGET`. The largest recording
/// has millions of short paths, and as a map they would exceed the probe's 256 MiB.
using RecordedPaths = std::deque<std::string>;

RecordedPaths parse_recording(const File& file);

class RecordingSource final : public FileSource {
public:
    RecordingSource(RecordedPaths entries, std::string name);
    RecordingSource(const Recording& recording, std::string name);

    std::optional<File> read_up_to(std::string path, std::size_t limit) const override;
    std::vector<std::string> list(const std::string& folder, Entries kind) const override;
    bool has_folder(const std::string& path) const override;
    std::optional<std::string> read_link(const std::string& path) const override;
    std::string prefix() const override { return name_ + ": "; }
    bool can_change() const override { return false; }

private:
    /// The first entry that is not before `start`. Empty past the last.
    std::string_view first_from(const std::string& start) const;
    std::optional<std::string> text_at(const std::string& path) const;

    RecordedPaths entries_;
    std::string name_;
};

}  // namespace sliceprobe
