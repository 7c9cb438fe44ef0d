#include "output/json.hpp"
#include "parsers/libvirt/names.hpp"
#include "parsers/source/recorder.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {
namespace {

constexpr std::array record_options{
    OptionSpec{"names", nullptr, "for record: keep the names of the VMs"},
};

Reading reading_of(const Command& command, const Settings& settings, const RunOptions& options) {
    return [run = command.run, settings, options](const FileSource& source, const CgroupPath& slice) {
        Settings for_slice = settings;
        for_slice.slice = slice.name();
        run(for_slice, options, source);
    };
}

Outcome run_record(const Settings& settings, const RunOptions& options, const FileSource& source) {
    std::vector<Reading> readings{reading_of(report_command, settings, {{"section", "monitor"}})};
    for (const Command* command : probe_commands) {
        if (command->recorded) readings.push_back(reading_of(*command, settings, {}));
    }
    Recording recording = record_host(source, CgroupPath::from_name(settings.slice, {"--slice"}), readings);
    return {as_json(options["names"] == "yes" ? recording : without_vm_names(std::move(recording)))};
}

}  // namespace

const Command record_command{
    "record", "print a recording of the host, for --root", "json", record_options, run_record, false};

}  // namespace sliceprobe
