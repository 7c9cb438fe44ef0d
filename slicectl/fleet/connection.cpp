#include "slicectl/fleet/connection.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <memory>

#include "base/waiting.hpp"
#include "base/write.hpp"

namespace sliceprobe {
namespace {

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

std::vector<UpdateAnswer> answers_in(std::string_view output) {
    std::vector<UpdateAnswer> answers;
    while (!output.empty()) {
        auto cause = take_line(output);
        const auto kind = take_until(cause, ' ');
        if (kind == "@made") answers.emplace_back();
        if (kind == "@refused" || kind == "@unanswered")
            answers.push_back({fmt::format("the update failed: {}", cause), kind == "@unanswered"});
    }
    return answers;
}

}  // namespace

std::vector<UpdateAnswer> update_over_connection(std::span<const TemplateUpdate> updates,
                                                 std::chrono::milliseconds timeout) {
    const auto command = find_program("onehost");
    std::vector<std::string> words = command ? ruby_of(*command) : std::vector<std::string>{};
    if (!command || words.empty()) return {};

    std::string records;
    for (const auto& each : updates)
        records += each.kind + '\0' + std::to_string(each.id) + '\0' + each.attributes + '\0';
    const ScratchFile file(records);
    words.insert(words.end(),
                 {"-e", client_script, "--", *command, file.path(), fmt::format("{}", in_seconds(timeout))});
    const Ended ended = run_to_end(words, timeout, 64 * mebibyte);
    if (ended.timed_out)
        return {{fmt::format("the update failed: no answer within {} s", in_seconds(timeout)), true}};
    auto answers = answers_in(ended.output.text);
    answers.resize(std::min(answers.size(), updates.size()));
    return answers;
}

Job update_by_command(const TemplateUpdate& update, std::function<void(const UpdateAnswer&)> done) {
    const auto file = std::make_shared<ScratchFile>(update.attributes);
    return {{"one" + update.kind, "update", std::to_string(update.id), file->path(), "--append"},
            [file, done = std::move(done)](const Ended& ended) {
                if (!ended.failure) return done({});
                const std::string said = ended.failure->what();
                done({said, ended.timed_out || lower_case(said).find("connection") != std::string::npos});
            }};
}

}  // namespace sliceprobe
