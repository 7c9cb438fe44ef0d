#include "output/json.hpp"
#include "parsers/libvirt/names.hpp"
#include "parsers/source/recorder.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {
namespace {

// With nothing that would write a file or wait for input.
Reading reading_of(const Command& command, const Settings& settings, Section section) {
    Settings quiet = settings;
    quiet.section = section;
    quiet.format = Format::one;
    quiet.against.clear();
    return [run = command.run, quiet](const FileSource& source, const CgroupPath& slice) {
        Settings for_slice = quiet;
        for_slice.slice = slice.name();
        run(for_slice, source);
    };
}

}  // namespace

Outcome record(const Settings& settings, const FileSource& source) {
    std::vector<Reading> readings{reading_of(probe_commands().front(), settings, Section::monitor)};
    for (const auto& command : probe_commands()) {
        if (command.recorded) readings.push_back(reading_of(command, settings, Section::system));
    }
    Recording recording = record_host(source, CgroupPath::from_name(settings.slice, {"--slice"}), readings);
    return {as_json(settings.names ? recording : without_vm_names(std::move(recording)))};
}

}  // namespace sliceprobe
