#pragma once

#include <set>

#include "model/host/recording.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// Another source, and a recording of all that is read through it.
class TracingSource final : public FileSource {
public:
    explicit TracingSource(const FileSource& source) : source_(source) {}

    std::optional<File> read_up_to(std::string path, std::size_t limit) const override;
    std::optional<File> read_redacted(std::string path, std::size_t limit,
                                      const std::function<std::string(const File&)>& redact) const override;
    std::optional<File> read_condensed(std::string path, std::size_t limit,
                                       const Condenser& condense) const override;
    std::vector<std::string> list(const std::string& folder, Entries kind) const override;
    std::optional<std::string> read_link(const std::string& path) const override;
    void forget(const std::string& path) const override;
    bool has_folder(const std::string& path) const override;
    /// Never the live host's, so that readers take the way that they will take through the recording.
    std::string prefix() const override { return "recording: "; }
    bool can_change() const override { return source_.can_change(); }

    /// The names of the files that were asked for, unredacted, directly in `folder`, present or not.
    std::vector<std::string> asked_in(const std::string& folder) const;
    Recording recording() &&;

private:
    const FileSource& source_;
    mutable Recording recording_;
    mutable std::set<std::string> asked_;
};

}  // namespace sliceprobe
