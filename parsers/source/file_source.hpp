#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace sliceprobe {

enum class Entries { files, folders };

/// The files of one host: the live one, a folder or a recording. Paths are absolute, as on that host.
/// Only absence is an answer; every other failure throws.
class FileSource {
public:
    static constexpr std::size_t usual_limit = mebibyte;
    static constexpr std::size_t most_entries = 1'000'000;  ///< In a folder.

    virtual ~FileSource() = default;

    virtual std::optional<File> read_up_to(std::string path, std::size_t limit) const = 0;
    /// Sorted names; none for an absent folder.
    virtual std::vector<std::string> list(const std::string& folder, Entries kind) const = 0;
    virtual bool has_folder(const std::string& path) const = 0;
    /// None for anything but a link.
    virtual std::optional<std::string> read_link(const std::string& path) const = 0;
    /// What a message puts before a path. Empty for the live host.
    virtual std::string prefix() const = 0;
    virtual bool can_change() const { return true; }

    // A recording keeps each file that is read and each folder that is looked up, but no listing. A reader
    // for which that is too much or too little uses one of these.

    /// For a file that can hold names or secrets. A recording keeps only what `redact` makes of it.
    virtual std::optional<File> read_redacted(
        std::string path, std::size_t limit,
        const std::function<std::string(const File&)>& /*redact*/) const {
        return read_up_to(std::move(path), limit);
    }
    /// For a file that may be too large to keep: what `condense` makes of each of its lines. A recording
    /// keeps just that, so a condensed line must come out of `condense` unchanged.
    using Condenser = std::function<std::string(std::string_view line)>;
    virtual std::optional<File> read_condensed(std::string path, std::size_t limit,
                                               const Condenser& condense) const;
    /// Takes `path`, and all below it, out of a recording again: reading it has shown that it is of no use.
    virtual void forget(const std::string& /*path*/) const {}

    bool is_live() const { return prefix().empty(); }
    std::optional<File> read(std::string path) const { return read_up_to(std::move(path), usual_limit); }
    /// A file that the host must have, so that its absence means a change under way.
    File require(const std::string& path) const;
    /// A file that `folder` may lack. The folder itself must not have vanished.
    std::optional<File> read_in(const std::string& folder, std::string_view name) const;

    /// Runs `reading`, and again a bounded number of times while it throws `Changed`.
    void settle(const std::function<void()>& reading) const;
};

/// `/`, another folder, or a recording.
std::unique_ptr<FileSource> open_root(const std::string& root);

}  // namespace sliceprobe
