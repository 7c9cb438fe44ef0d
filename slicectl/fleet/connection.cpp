#include "slicectl/fleet/connection.hpp"

#include <fmt/format.h>

#include <memory>

#include "base/waiting.hpp"
#include "slicectl/fleet/scratch_file.hpp"

namespace sliceprobe {
namespace {

// Each release of OpenNebula finds its gems in another way, so the command is run up to its --version.
// oned closes a connection after some calls, so a call that is lost at once is made again. One that hangs
// gets a quarter of the time, so that a host which oned has locked does not hold up the others.
constexpr const char* client_script = R"(
command, file, timeout = ARGV.dup
clock = -> { Process.clock_gettime(Process::CLOCK_MONOTONIC) }
stop = clock.call + timeout.to_f / 2
ARGV.replace(['--version'])
begin
  load command
rescue SystemExit
  puts
end
connect = -> { OpenNebulaHelper::OneHelper.get_client({ timeout: (timeout.to_f / 4).ceil }, true) }
client = connect.call
lost = ->(result) { OpenNebula.is_error?(result) && result.errno >= OpenNebula::Error::EXML_RPC_CALL }
lost_in_a_row = 0
File.read(file).split("\0", -1)[0...-1].each_slice(3) do |kind, id, attributes|
  start = clock.call
  result = client.call(kind + '.update', id.to_i, attributes, 1)
  if lost.call(result)
    client = connect.call
    result = client.call(kind + '.update', id.to_i, attributes, 1) if clock.call - start < 1
  end
  cause = OpenNebula.is_error?(result) && result.message.split.join(' ')
  puts "@#{lost.call(result) ? 'unanswered' : cause ? 'refused' : 'made'} #{cause || ''}"
  lost_in_a_row = lost.call(result) ? lost_in_a_row + 1 : 0
  break if lost_in_a_row == 3 || clock.call > stop
end
)";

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
