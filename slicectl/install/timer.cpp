#include "slicectl/install/timer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "base/file.hpp"
#include "base/replace_file.hpp"
#include "slicectl/install/tree.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

constexpr const char* timer_unit = "sliceprobe-sync.timer";
constexpr const char* local_copy = "/usr/local/lib/sliceprobe";
constexpr const char* local_timer = "/etc/systemd/system/sliceprobe-sync.timer";
constexpr const char* local_service = "/etc/systemd/system/sliceprobe-sync.service";
constexpr const char* local_drop_in = "/etc/systemd/system/sliceprobe-sync.service.d/remotes.conf";

void put_file(const TreeEditor& steps, const std::filesystem::path& path, const std::string& text,
              mode_t mode) {
    if (read_if_present(path, 512 * mebibyte).value_or(File{}).text == text) return;
    steps.step("write " + path.string(), [&] {
        std::filesystem::create_directories(path.parent_path());
        replace_file(path, text, mode);
    });
}

void run_systemctl(const TreeEditor& steps, const std::vector<std::string>& words) {
    steps.step(fmt::format("run systemctl {}", fmt::join(words, " ")), [&] { systemctl(words); });
}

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

}  // namespace

void start_timer(const Payload& payload, const std::string& remotes, bool dry_run) {
    const TreeEditor steps({}, dry_run);
    const std::string packaged = "/usr/lib/sliceprobe/bin/slicectl";
    std::string program = packaged;
    if (payload.folder != "/usr/lib/sliceprobe/packaging") {
        program = std::string(local_copy) + "/slicectl";
        auto service = read_named_file(payload.folder + "/systemd/sliceprobe-sync.service", mebibyte).text;
        put_file(steps, program, read_named_file(payload.slicectl, 512 * mebibyte).text, 0755);
        put_file(steps, local_service, service.replace(service.find(packaged), packaged.size(), program),
                 0644);
        put_file(steps, local_timer,
                 read_named_file(payload.folder + "/systemd/" + timer_unit, mebibyte).text, 0644);
    }
    if (std::error_code absent; !std::filesystem::equivalent(remotes, "/var/lib/one/remotes", absent)) {
        put_file(steps, local_drop_in,
                 fmt::format("[Service]\nExecStart=\nExecStart={} sync --remotes {}\n", program,
                             unit_word(remotes)),
                 0644);
    }
    run_systemctl(steps, {"daemon-reload"});
    run_systemctl(steps, {"enable", timer_unit});
    run_systemctl(steps, {"restart", timer_unit});
}

void remove_timer(bool dry_run) {
    const TreeEditor steps({}, dry_run);
    if (unit_properties(timer_unit, "LoadState")["LoadState"] == "loaded")
        run_systemctl(steps, {"disable", "--now", timer_unit});
    steps.remove(local_drop_in + 1);
    if (is_folder(local_copy)) {
        for (const char* path : {local_timer, local_service, local_copy}) steps.remove(path + 1);
    }
    run_systemctl(steps, {"daemon-reload"});
}

}  // namespace sliceprobe
