#include <fmt/format.h>

#include <filesystem>

#include "base/file.hpp"
#include "slicectl/change/kernel_files.hpp"
#include "slicectl/install/work.hpp"

namespace sliceprobe {
namespace {

constexpr std::string_view packaged_program = "/usr/lib/sliceprobe/bin/slicectl";
constexpr const char* local_program = "/usr/local/lib/sliceprobe/slicectl";
constexpr const char* local_timer = "/etc/systemd/system/sliceprobe-sync.timer";
constexpr const char* local_service = "/etc/systemd/system/sliceprobe-sync.service";
constexpr const char* local_drop_in = "/etc/systemd/system/sliceprobe-sync.service.d/remotes.conf";

// systemd expands % and $, and reads backslashes and quotes.
std::string unit_word(std::string_view text) {
    std::string word;
    for (const char c : text) {
        if (c == '%' || c == '$') word += c;
        const bool plain = c >= ' ' && c != '"' && c != '\\';
        word += plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
    return '"' + word + '"';
}

// Release 1.1 had no journal. Units in /etc are ours only beside our copy of the program.
Work timer_work(const Machine& machine, const State& wanted) {
    const JournalPlace place{"/var/lib/sliceprobe/timer.json"};
    const Journal stored = read_journal(machine, place);
    Journal journal = stored;
    if (machine.mode(local_program)) {
        for (const char* path : {local_program, local_service, local_timer}) journal.adopt(path);
        journal.adopt_folder(folder_of(local_program));
    }
    if (machine.mode(local_drop_in)) {
        journal.adopt(local_drop_in);
        journal.adopt_folder(folder_of(local_drop_in));
    }
    Work work = work_towards(wanted, read_state(machine, completed(wanted, journal.earlier)), journal, place);
    work.before = stored;
    // The program comes before the units that run it, and goes after them.
    std::ranges::stable_sort(work.changes, {}, [](const Change& change) {
        const auto* file = std::get_if<FileChange>(&change);
        if (file == nullptr || file->path != local_program) return 0;
        return file->after ? -1 : 1;
    });
    work.changes.emplace_back(Reload{});
    return work;
}

}  // namespace

Work work_to_start_timer(const Machine& machine, const Payload& payload, const std::string& remotes) {
    State wanted;
    std::string program(packaged_program);
    if (payload.folder != "/usr/lib/sliceprobe/packaging") {
        program = local_program;
        const auto unit = [&](const char* name) {
            return read_named_file(payload.folder + "/systemd/" + name, mebibyte).text;
        };
        std::string service = unit("sliceprobe-sync.service");
        service.replace(service.find(packaged_program), packaged_program.size(), program);
        wanted.files = {{program, Content{read_named_file(payload.slicectl, 512 * mebibyte).text, 0755}},
                        {local_service, Content{service}},
                        {local_timer, Content{unit(timer_unit)}}};
    }
    const std::string usual = "/var/lib/one/remotes";
    if (std::error_code absent; remotes != usual && !std::filesystem::equivalent(remotes, usual, absent)) {
        wanted.files[local_drop_in] = {fmt::format("[Service]\nExecStart=\nExecStart={} sync --remotes {}\n",
                                                   program, unit_word(remotes))};
    }
    Work work = timer_work(machine, wanted);
    work.changes.emplace_back(TimerChange{timer_unit, false, true});
    work.changes = in_order(std::move(work.changes));
    return work;
}

Work work_to_remove_timer(const Machine& machine, bool is_loaded) {
    Work work = timer_work(machine, {});
    if (is_loaded) work.changes.emplace_back(TimerChange{timer_unit, true, false});
    work.changes = in_order(std::move(work.changes));
    return work;
}

}  // namespace sliceprobe
