#include "parsers/kernel/process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "parsers/source/folder_source.hpp"

namespace sliceprobe {
namespace {

constexpr std::string_view tag_prefix = "slicectl-";

bool is_number(std::string_view text, std::size_t most_digits) {
    return !text.empty() && text.size() <= most_digits &&
           text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::string ProcessId::tag() const {
    return fmt::format("{}{}-{}", tag_prefix, pid, started);
}

std::optional<ProcessId> ProcessId::from_tag(std::string_view tag) {
    if (!tag.starts_with(tag_prefix)) return std::nullopt;
    tag.remove_prefix(tag_prefix.size());
    const auto pid = take_until(tag, '-');
    if (!is_number(pid, 9) || pid.starts_with('0') || !is_number(tag, 18)) return std::nullopt;
    return ProcessId{static_cast<pid_t>(parse_unsigned(pid, {})), parse_unsigned(tag, {})};
}

ProcessStatus parse_process_status(const File& stat) {
    constexpr std::uint64_t kernel_thread_flag = 0x00200000;
    auto rest = stat.value();
    const auto pid = parse_unsigned(take_word(rest), stat.place(), INT32_MAX);
    rest = rest.substr(rest.rfind(')') + 1);  // The name can hold anything.
    std::array<std::string_view, 23> field;   // Numbered as in proc(5).
    std::generate(field.begin() + 3, field.end(), [&] { return take_word(rest); });
    const auto number = [&](std::size_t n) { return parse_unsigned(field.at(n), stat.place()); };
    return {.id = {static_cast<pid_t>(pid), number(22)},
            .ended = (field[3] == "Z" || field[3] == "X") && number(20) <= 1,
            .asleep = field[3] == "S",
            .kernel_thread = (number(9) & kernel_thread_flag) != 0};
}

std::optional<File> read_process_file(pid_t pid, std::string_view name) {
    try {
        return read_named_file(fmt::format("/proc/{}/{}", pid, name), 16 * mebibyte);
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<ProcessStatus> read_process_status(pid_t pid) {
    const auto stat = read_process_file(pid, "stat");
    if (!stat) return std::nullopt;
    return parse_process_status(*stat);
}

std::vector<pid_t> list_processes() {
    std::vector<pid_t> pids;
    for (const auto& name : FolderSource("/").list("/proc", Entries::folders)) {
        if (is_number(name, 9)) pids.push_back(static_cast<pid_t>(parse_unsigned(name, {})));
    }
    return pids;
}

ProcessId this_process() {
    return parse_process_status(read_named_file("/proc/self/stat", mebibyte)).id;
}

bool is_running(const ProcessId& process) {
    if (const auto status = read_process_status(process.pid)) {
        return status->id.started == process.started && !status->ended;
    }
    // Under hidepid= another user's process has no files, but a signal still finds it.
    return ::kill(process.pid, 0) == 0 || errno == EPERM;
}

}  // namespace sliceprobe
