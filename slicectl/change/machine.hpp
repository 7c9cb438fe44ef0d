#pragma once

#include <functional>
#include <memory>

#include "parsers/source/file_source.hpp"
#include "slicectl/change/state.hpp"

namespace sliceprobe {

/// A root, and the few things that can be done below it. Paths are absolute, as on that machine. Each
/// virtual call is one step, which a kill cannot leave half done, so a test can make any of them fail.
class Machine {
public:
    /// `root` is `/`, another folder or, for reading alone, a recording. Files are drafted in `drafts`
    /// where that folder is on their file system, and otherwise beside them.
    explicit Machine(const std::string& root, std::string drafts = "");
    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;
    virtual ~Machine() = default;

    const FileSource& source() const { return *source_; }
    /// What precedes each path. Empty for `/`.
    const std::string& root() const { return root_; }
    std::optional<Content> file(const std::string& path) const;
    std::optional<unsigned> mode(const std::string& path) const;
    /// A kernel file, without the line's end.
    std::optional<std::string> knob(const std::string& path) const;

    virtual void make_folder(const std::string& path);
    /// Leaves a folder that is not empty.
    virtual void remove_folder(const std::string& path);
    virtual void put_file(const std::string& path, const Content& content);
    virtual void remove_file(const std::string& path);
    virtual void set_mode(const std::string& path, unsigned mode);
    /// Returns 0, or the `errno` with which the kernel refused.
    virtual int write_knob(const std::string& path, const std::string& value);
    virtual std::string systemctl(const std::vector<std::string>& arguments);
    /// Returns 0, or the `errno` with which the kernel refused.
    virtual int set_affinity(int thread, const CpuSet& cpus);
    /// Asks `done` again for a few seconds, and returns its last answer.
    virtual bool wait_until(const std::function<bool()>& done);

    /// Removes the drafts that a killed `put_file` left for files in this folder.
    void remove_drafts(const std::string& folder);

private:
    std::string drafts_for(const std::string& full_folder) const;

    std::unique_ptr<FileSource> source_;
    std::string root_;
    std::string drafts_;
};

}  // namespace sliceprobe
