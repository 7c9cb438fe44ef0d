#pragma once

#include "base/file.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// The live host, or a copy of its files below a folder.
class FolderSource final : public FileSource {
public:
    explicit FolderSource(const std::string& root);

    std::optional<File> read_up_to(std::string path, std::size_t limit) const override;
    std::optional<File> read_condensed(std::string path, std::size_t limit,
                                       const Condenser& condense) const override;
    std::vector<std::string> list(const std::string& folder, Entries kind) const override;
    bool has_folder(const std::string& path) const override;
    std::optional<std::string> read_link(const std::string& path) const override;
    std::string prefix() const override { return prefix_; }

private:
    Descriptor open(const std::string& path, int flags) const;

    Descriptor root_;
    Descriptor cpus_;  ///< Nearly all files lie below this folder; starting there saves the walk to it.
    std::string prefix_;
};

}  // namespace sliceprobe
