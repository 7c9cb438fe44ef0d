#include "parsers/kernel/process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "base/id_list.hpp"

namespace sliceprobe {
namespace {

constexpr std::string_view tag_prefix = "slicectl-";

bool is_number(std::string_view text, std::size_t most_digits) {
    return is_digits(text) && text.size() <= most_digits;
}

std::vector<pid_t> numbered_folders(const FileSource& source, const std::string& folder) {
    std::vector<pid_t> pids;
    for (const auto& name : source.list(folder, Entries::folders)) {
        if (is_number(name, 9)) pids.push_back(static_cast<pid_t>(parse_unsigned(name, {})));
    }
    return pids;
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
    constexpr std::uint64_t immovable_flag = 0x04000000;
    auto rest = stat.value();
    const auto pid = parse_unsigned(take_word(rest), stat.place(), INT32_MAX);
    rest = rest.substr(rest.rfind(')') + 1);  // The name can hold anything.
    std::array<std::string_view, 23> field;   // Numbered as in proc(5).
    std::generate(field.begin() + 3, field.end(), [&] { return take_word(rest); });
    const auto number = [&](std::size_t n) { return parse_unsigned(field.at(n), stat.place()); };
    return {.id = {static_cast<pid_t>(pid), number(22)},
            .ended = (field[3] == "Z" || field[3] == "X") && number(20) <= 1,
            .asleep = field[3] == "S",
            .kernel_thread = (number(9) & kernel_thread_flag) != 0,
            .immovable = (number(9) & immovable_flag) != 0};
}

Task::Task(const FileSource& source, pid_t pid) : source_(&source), folder_("/proc/" + std::to_string(pid)) {}

Task Task::thread(pid_t id) const {
    Task task = *this;
    task.folder_.append("/task/").append(std::to_string(id));
    return task;
}

std::optional<File> Task::read(std::string_view name,
                               const std::function<std::string(const File&)>& redact) const {
    try {
        return source_->read_redacted((folder_ + '/').append(name), 16 * mebibyte,
                                      [&](const File& file) { return redact ? redact(file) : ""; });
    } catch (const Changed&) {
        return std::nullopt;
    } catch (const Denied&) {
        return std::nullopt;
    }
}

std::optional<ProcessStatus> Task::status() const {
    const auto stat = read("stat", whole);
    if (!stat || stat->text.empty()) return std::nullopt;
    return parse_process_status(*stat);
}

std::optional<TaskFacts> Task::facts() const {
    const auto file = read("status", [](const File& all) {
        std::string kept;
        for (const char* key : {"Name:", "Cpus_allowed_list:", "HugetlbPages:"}) {
            if (const auto rest = line_after(all.text, key)) kept += fmt::format("{}{}\n", key, *rest);
        }
        return kept;
    });
    if (!file) return std::nullopt;
    const auto value = [&](std::string_view key) { return trim(line_after(file->text, key).value_or("")); };
    TaskFacts facts{std::string(value("Name:"))};
    if (const auto list = value("Cpus_allowed_list:"); !list.empty()) {
        facts.cpus = CpuSet(parse_ids(list, ListStyle::kernel, CpuSet::max_id, file->place()));
    }
    if (auto size = value("HugetlbPages:"); !size.empty())
        facts.hugepages = Bytes::from_kib(parse_unsigned(take_word(size), file->place()));
    return facts;
}

std::vector<Membership> Task::cgroups() const {
    const File file = read("cgroup", whole).value_or(File{});
    std::vector<Membership> all;
    for (std::string_view rest = file.text; !rest.empty();) {
        auto path = take_until(rest, '\n');
        take_until(path, ':');
        const std::string controllers(take_until(path, ':'));
        // Outside this reader's cgroup namespace the path starts with "/..".
        const bool is_too_long =
            std::cmp_greater(std::ranges::count(path, '/'), CgroupPath::max_depth) || path.size() > PATH_MAX;
        if (!path.starts_with('/') || path.starts_with("/..") || is_too_long) continue;
        all.push_back({controllers, CgroupPath::from_name(path, file.place())});
    }
    return all;
}

std::vector<pid_t> Task::threads() const {
    try {
        return numbered_folders(*source_, folder_ + "/task");
    } catch (const Changed&) {
        return {};
    } catch (const Denied&) {
        return {};
    }
}

std::vector<pid_t> list_processes(const FileSource& source) {
    return numbered_folders(source, "/proc");
}

std::vector<pid_t> parse_pids(const File& file) {
    std::vector<pid_t> pids;
    std::string_view rest = file.text;
    for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) {
        pids.push_back(static_cast<pid_t>(parse_unsigned(word, file.place(), INT32_MAX)));
    }
    return pids;
}

}  // namespace sliceprobe
