#include "slicectl/system/systemd.hpp"

#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {

bool systemd_runs() {
    return is_folder("/run/systemd/system");
}

std::string systemctl(std::vector<std::string> arguments) {
    // systemd gives a unit 90 s to stop, and 90 s more to start.
    constexpr std::chrono::minutes time_for_a_restart(3);
    arguments.insert(arguments.begin(), "systemctl");
    return run_program(arguments, time_for_a_restart).text;
}

std::map<std::string, std::string> unit_properties(const std::string& unit, const std::string& names) {
    const std::string text = systemctl({"show", "--property=" + names, "--", unit});
    std::map<std::string, std::string> properties;
    for (std::string_view rest = text; !rest.empty();) {
        auto value = take_line(rest);
        const std::string name(take_until(value, '='));
        properties[name] = value;
    }
    return properties;
}

}  // namespace sliceprobe
