#include "slicectl/fleet/updater.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstdlib>
#include <memory>

#include "base/quoting.hpp"
#include "base/write.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

/// onehost takes nothing but a regular file, even an empty one.
class AttributeFile {
public:
    explicit AttributeFile(std::string_view attributes) {
        const char* folder = std::getenv("TMPDIR");
        path_ = fmt::format("{}/slicectl.XXXXXX", folder == nullptr || *folder == '\0' ? "/tmp" : folder);
        const std::string where = "TMPDIR: " + path_.substr(0, path_.rfind('/'));
        const Descriptor fd(::mkstemp(path_.data()));
        if (!fd) fail_with_errno(where, "create a temporary file");
        write_all(fd.get(), attributes, path_);
    }
    AttributeFile(const AttributeFile&) = delete;
    AttributeFile& operator=(const AttributeFile&) = delete;
    ~AttributeFile() { ::unlink(path_.c_str()); }

    const std::string& path() const { return path_; }

private:
    std::string path_;
};

/// Standard output that may fail. A full disk or a closed pipe must not keep an update from oned.
class Transcript {
public:
    void say(const OnedHost& host, std::string_view text) {
        try {
            if (whole_) print(about_host(host, text) + '\n');
        } catch (const Error& error) {
            complain("slicectl", error.what());
            whole_ = false;
        }
    }
    bool is_whole() const { return whole_; }

private:
    bool whole_ = true;
};

bool shows_oned_gone(const Ended& ended) {
    const auto said = lower_case(ended.failure->what());
    return ended.timed_out || said.find("connection") != std::string::npos;
}

}  // namespace

std::string about_host(const OnedHost& host, std::string_view text) {
    return printable(fmt::format("host {} ({}): {}", host.id, host.name, text));
}

bool make_updates(const Onehost& onehost, std::vector<PlannedUpdate>& planned, const UpdateOptions& options) {
    std::signal(SIGPIPE, SIG_IGN);
    Transcript transcript;
    std::vector<PlannedUpdate*> due;
    for (auto& each : planned) {
        for (const auto& note : each.update.notes) transcript.say(*each.host, note);
        each.in_force = !each.update.due;
        if (each.update.due) due.push_back(&each);
    }
    std::ranges::stable_partition(due, [](const PlannedUpdate* each) { return each->update.urgent; });
    if (options.dry_run) {
        for (const auto* each : due)
            transcript.say(*each->host, "would be updated to " + each->update.purpose);
        return transcript.is_whole();
    }

    const std::size_t enough_silence = std::max<std::size_t>(options.at_once, 3);
    std::size_t started = 0;
    std::size_t unanswered = 0;  // In a row.
    const auto next = [&]() -> std::optional<Job> {
        if (started == due.size() || unanswered >= enough_silence) return std::nullopt;
        PlannedUpdate* each = due[started++];
        const auto file = std::make_shared<AttributeFile>(each->update.attributes);
        return Job{{"onehost", "update", std::to_string(each->host->id), file->path(), "--append"},
                   [&unanswered, &transcript, each, file](const Ended& ended) {
                       unanswered = ended.failure && shows_oned_gone(ended) ? unanswered + 1 : 0;
                       each->in_force = !ended.failure;
                       if (ended.failure)
                           return complain("slicectl", about_host(*each->host, ended.failure->what()));
                       transcript.say(*each->host, "updated to " + each->update.purpose);
                   }};
    };
    run_jobs(next, {.timeout = onehost.timeout, .at_once = options.at_once});
    if (started < due.size()) {
        complain("slicectl", fmt::format("oned does not answer, so {} more hosts are left for the next run",
                                         due.size() - started));
    }
    return transcript.is_whole() && std::ranges::all_of(due, &PlannedUpdate::in_force);
}

}  // namespace sliceprobe
