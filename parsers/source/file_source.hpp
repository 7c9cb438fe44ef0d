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
    // that wants it to keep less uses the next three.

    /// For a file that can hold names or secrets. A recording keeps only what `redact` makes of it.
    virtual std::optional<File> read_redacted(
        std::string path, std::size_t limit,
        const std::function<std::string(const File&)>& /*redact*/) const {
        return read_up_to(std::move(path), limit);
    }
    /// For a file that may be too large to hold. Each line is replaced by what `condense` returns for it. A
    /// recording keeps the result and a replay condenses it again, so the second time must change nothing.
    using Condenser = std::function<std::string(std::string_view line)>;
    virtual std::optional<File> read_condensed(std::string path, std::size_t limit,
                                               const Condenser& condense) const;
    /// Takes `path` and all below it out of the recording, once the reader has seen that it does not matter.
    virtual void forget(const std::string& /*path*/) const {}

    bool is_live() const { return prefix().empty(); }
    std::optional<File> read(std::string path) const { return read_up_to(std::move(path), usual_limit); }
    /// A file that every host has. If it is absent, the host is changing, and this throws `Changed`.
    File require(const std::string& path) const;
    /// A file that `folder` may lack. The folder itself must not have vanished.
    std::optional<File> read_in(const std::string& folder, std::string_view name) const;

    /// Runs `reading`, and starts it again a few times if it throws `Changed`.
    void settle(const std::function<void()>& reading) const;

protected:
    static constexpr std::size_t most_entries = 1'000'000;  ///< In a folder.
    [[noreturn]] static void refuse_entries(const std::string& folder);

    /// The host has changed, so an answer that was given before must not be given again.
    virtual void look_again() const {}
};

/// `/`, another folder, or a recording.
std::unique_ptr<FileSource> open_root(const std::string& root);

}  // namespace sliceprobe
