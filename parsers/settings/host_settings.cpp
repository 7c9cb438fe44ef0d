#include "parsers/settings/host_settings.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

namespace sliceprobe {
namespace {

SettingsFile sound_file(const std::string& path) {
    SettingsFile file(read_named_file(path, settings_size_limit));
    file.refuse_faults();
    return file;
}

Configured configured_by(const SettingsFile& file, const std::string& host) {
    return {file.for_host(host), file.options_for(host), file.retired()};
}

}  // namespace

Configured read_settings(const std::string& path, const std::string& host) {
    return configured_by(sound_file(path), host);
}

Configured read_host_settings(const std::optional<std::string>& host) {
    if (struct stat status{}; ::lstat(host_settings_file, &status) != 0) return {};
    const SettingsFile file = sound_file(host_settings_file);
    // The file is about this host, even where it is a copy of the fleet's.
    utsname names{};
    if (host || file.sections().front().assignments.contains("host") || ::uname(&names) != 0)
        return configured_by(file, host.value_or(""));
    Configured configured = configured_by(file, names.nodename);
    configured.settings.host_is_guessed = true;
    return configured;
}

}  // namespace sliceprobe
