#pragma once

#include <map>
#include <set>

#include "parsers/systemd/unit_file.hpp"

namespace sliceprobe {

/// The files of the host's services. Those that a layout has written are left out.
class ServiceFiles {
public:
    explicit ServiceFiles(const FileSource& source);

    /// Every service that has a file or a drop-in. A template counts as one.
    std::set<std::string> names() const;

    /// Each line of a service's `[Service]` sections that has one of `keys`, in systemd's order. None for a
    /// service that is masked or has no unit file. A recording keeps just those lines.
    std::vector<std::pair<std::string, std::string>> lines(const std::string& unit,
                                                           const std::set<std::string_view>& keys) const;

    /// Takes the files of a service out of a recording again.
    void forget(const std::string& unit) const;

private:
    std::vector<std::string> paths_of(const std::string& unit) const;

    const FileSource& source_;
    std::map<std::string, std::string> units_;                            ///< By name: the file that counts.
    std::map<std::string, std::map<std::string, std::string>> drop_ins_;  ///< By unit, then by file name.
};

}  // namespace sliceprobe
