#include "parsers/settings/host_settings.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

namespace sliceprobe {

Configured read_settings(const std::string& path, const std::optional<std::string>& host, OnFault on_fault) {
    try {
        SettingsFile file(read_named_file(path, settings_size_limit));
        if (on_fault == OnFault::refuse) file.refuse_faults();
        const std::string fault = file.drop_faults();
        // A host's own file is about this host, even where it is a copy of the fleet's.
        utsname names{};
        const bool guesses =
            !host && !file.sections().front().assignments.contains("host") && ::uname(&names) == 0;
        const std::string name = guesses ? names.nodename : host.value_or("");
        Configured configured{file.for_host(name), file.options_for(name), file.retired()};
        configured.settings.host_is_guessed = guesses;
        configured.settings.fault = fault;
        return configured;
    } catch (const Error& error) {
        if (on_fault == OnFault::refuse) throw;
        return {{.fault = error.what()}};
    }
}

Configured read_host_settings(const std::optional<std::string>& host, OnFault on_fault) {
    if (struct stat status{}; ::lstat(host_settings_file, &status) != 0) return {};
    return read_settings(host_settings_file, host, on_fault);
}

}  // namespace sliceprobe
