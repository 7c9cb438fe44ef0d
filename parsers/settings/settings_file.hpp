#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/command_line.hpp"
#include "base/file.hpp"
#include "parsers/settings/keys.hpp"

namespace sliceprobe {

constexpr std::size_t settings_size_limit = mebibyte;

/// Refuses a host's pattern that seems to be written in some other notation, since it would silently match
/// nothing.
void check_host_pattern(std::string_view pattern, const Place& place);

/// With `*`, `?` and `[0-9]`, in any letter case.
bool host_matches(const std::string& pattern, const std::string& host);

/// Patterns that together match each host that an unreadable header could mean.
std::vector<std::string> hosts_it_could_mean(std::string_view header);

/// A settings file, read whole. A fault in it belongs to its section, so that it need not close a fleet.
class SettingsFile {
public:
    struct Assignment {
        const Key* key = nullptr;
        std::string value;
        std::size_t line = 0;
        bool stands_apart = false;  ///< A blank line or a comment parts it from the keys above it.
    };

    /// The lines above the first header are a section too, for every host, and have line 0.
    struct HostSection {
        std::size_t line = 0;
        std::vector<std::string> patterns;                   ///< One, unless the header cannot be read.
        std::map<std::string_view, Assignment> assignments;  ///< The last for each key.
        std::vector<std::string> faults;
    };

    explicit SettingsFile(const File& file);

    const std::vector<HostSection>& sections() const { return sections_; }
    /// Positions in `sections()`, in the file's order.
    std::vector<std::size_t> sections_for(const std::string& host) const;

    /// Those whose header matches none of these hosts.
    std::vector<const HostSection*> unused_sections(const std::vector<std::string>& hosts) const;

    /// Throws the first fault of the file, whichever hosts it concerns.
    void refuse_faults() const;

    /// A sentence for each line that names a retired key. Such a line has no effect.
    const std::vector<std::string>& retired() const { return retired_; }
    /// Those, the idle lines, and each line that stands apart at the end of the last section. Such a line was
    /// probably meant for every host.
    std::vector<std::string> doubts(SettingsRole role) const;

    /// A sentence for each line that has no effect in a file of this kind.
    std::vector<std::string> idle_lines(SettingsRole role) const;
    std::string idle_text(const Assignment& line, SettingsRole role) const;
    /// Forgets the lines that have a fault, and returns the first fault.
    std::string drop_faults();

    /// The last line for each key among those that apply to `host`, or the first fault that concerns it.
    /// Without a host, the file's own `host` key selects the sections.
    std::map<std::string_view, Assignment> lines_for(const std::string& host) const;
    Settings for_host(const std::string& host) const;
    RunOptions options_for(const std::string& host) const;

private:
    std::string path_;
    std::vector<HostSection> sections_;
    std::vector<std::string> retired_;
    // A fleet may have a section for each host, so plain names are looked up instead of tried.
    std::unordered_multimap<std::string, std::size_t> by_name_;
    std::vector<std::size_t> with_wildcards_;
};

}  // namespace sliceprobe
