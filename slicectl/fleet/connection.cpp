// The two ways in which an update reaches oned.

#include <fmt/format.h>

#include <cstdlib>
#include <memory>

#include "base/waiting.hpp"
#include "base/write.hpp"
#include "slicectl/fleet/outlet.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {

/// The text of `client.rb`, which the build defines.
extern const char* const client_script;

namespace {

// Each of OpenNebula's commands keeps a CPU busy while Ruby starts.
constexpr std::size_t commands_at_once = 8;

/// OpenNebula's commands take nothing but a regular file, even an empty one.
class ScratchFile {
public:
    explicit ScratchFile(std::string_view text) {
        const char* folder = std::getenv("TMPDIR");
        path_ = fmt::format("{}/slicectl.XXXXXX", folder == nullptr || *folder == '\0' ? "/tmp" : folder);
        const std::string where = "TMPDIR: " + path_.substr(0, path_.rfind('/'));
        const Descriptor fd(::mkstemp(path_.data()));
        if (!fd) fail_with_errno(where, "create a temporary file");
        write_all(fd.get(), text, path_);
    }
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;
    ~ScratchFile() { ::unlink(path_.c_str()); }

    const std::string& path() const { return path_; }

private:
    std::string path_;
};

// The words of its first line, if they start Ruby.
std::vector<std::string> ruby_of(const std::string& program) {
    try {
        const File file = read_named_file(program, mebibyte);
        std::string_view rest = file.text;
        auto line = take_line(rest);
        if (!line.starts_with("#!") || line.find("ruby") == std::string_view::npos) return {};
        std::vector<std::string> words;
        for (line.remove_prefix(2); !trim(line).empty();) words.emplace_back(take_word(line));
        return words;
    } catch (const Error&) {
        return {};  // It is no script.
    }
}

std::vector<UpdateAnswer> answers_in(const Ended& ended, std::chrono::milliseconds timeout) {
    if (ended.timed_out)
        return {{fmt::format("the update failed: no answer within {} s", in_seconds(timeout)), true}};
    std::vector<UpdateAnswer> answers;
    for (std::string_view output = ended.output.text; !output.empty();) {
        auto cause = take_line(output);
        const auto kind = take_until(cause, ' ');
        if (kind == "@made") answers.emplace_back();
        if (kind == "@refused" || kind == "@unanswered")
            answers.push_back({fmt::format("the update failed: {}", cause), kind == "@unanswered"});
    }
    return answers;
}

}  // namespace

// `client.rb` loads the library of `onehost`, so it has that command's endpoint and credentials. It answers
// for as many updates as it makes in half the timeout. A wrapper in place of `onehost` may lead to another
// oned, so then this makes none.
void Outlet::share_a_connection(std::span<const TemplateUpdate> updates, std::vector<UpdateAnswer>& answers) {
    while (updates.size() - answers.size() > 1 && (answers.empty() || !answers.back().unanswered)) {
        const std::string command = find_program("onehost").value_or("");
        std::vector<std::string> words = ruby_of(command);
        if (words.empty()) return;
        std::string records;
        for (const auto& each : updates.subspan(answers.size()))
            records += each.kind + '\0' + std::to_string(each.id) + '\0' + each.attributes + '\0';
        const ScratchFile file(records);
        words.insert(words.end(), {"-e", client_script, "--", command, file.path(),
                                   fmt::format("{}", in_seconds(timeout_))});
        const auto more = answers_in(run_to_end(words, timeout_, 64 * mebibyte), timeout_);
        if (more.empty()) return;
        for (const auto& answer : more) {
            if (answers.size() == updates.size()) return;
            tell_of(updates[answers.size()], answer);
            answers.push_back(answer);
        }
    }
}

void Outlet::run_a_command_each(std::span<const TemplateUpdate> updates, std::vector<UpdateAnswer>& answers) {
    const std::size_t at_once = at_once_.value_or(commands_at_once);
    std::size_t unanswered_in_a_row = 0;
    const auto next = [&]() -> std::optional<Job> {
        const std::size_t i = answers.size();
        if (i == updates.size() || unanswered_in_a_row >= std::max<std::size_t>(at_once, 3))
            return std::nullopt;
        answers.emplace_back();
        const auto file = std::make_shared<ScratchFile>(updates[i].attributes);
        return Job{
            {"one" + updates[i].kind, "update", std::to_string(updates[i].id), file->path(), "--append"},
            [&, i, file](const Ended& ended) {
                const std::string said = ended.failure ? ended.failure->what() : "";
                answers[i] = {said,
                              ended.timed_out || lower_case(said).find("connection") != std::string::npos};
                unanswered_in_a_row = answers[i].unanswered ? unanswered_in_a_row + 1 : 0;
                tell_of(updates[i], answers[i]);
            }};
    };
    run_jobs(next, {.timeout = timeout_, .at_once = at_once});
}

}  // namespace sliceprobe
