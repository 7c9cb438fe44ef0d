#pragma once

#include <set>

#include "model/host/recording.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// Records all that is read through it. It asks `source` once for each file and each listing, and repeats
/// that answer to later readers.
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
    /// Never that of the live host, so that readers behave as they will in a replay.
    std::string prefix() const override { return "recording: "; }
    bool can_change() const override { return source_.can_change(); }

    /// The names of the files directly in `folder` that were asked for unredacted, even if they are absent.
    std::vector<std::string> asked_in(const std::string& folder) const;
    Recording recording() &&;

private:
    void look_again() const override;

    const FileSource& source_;
    mutable Recording recording_;
    mutable std::set<std::string> asked_;
    mutable std::map<std::string, std::optional<File>> files_;
    mutable std::map<std::pair<std::string, Entries>, std::vector<std::string>> listings_;
};

}  // namespace sliceprobe
