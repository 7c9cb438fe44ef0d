#include "slicectl/fleet/updater.hpp"

#include <fmt/format.h>

#include <csignal>

#include "base/quoting.hpp"
#include "base/write.hpp"
#include "slicectl/fleet/connection.hpp"

namespace sliceprobe {
namespace {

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

TemplateUpdate update_of(const PlannedUpdate* each) {
    return {"host", each->host->id, each->update.attributes};
}

void record(PlannedUpdate& each, const UpdateAnswer& answer, Transcript& transcript) {
    each.in_force = answer.failure.empty();
    if (!each.in_force) return complain("slicectl", about_host(*each.host, answer.failure));
    transcript.say(*each.host, "updated to " + each.update.purpose);
}

// Each of the two takes from `left` the updates that it has tried. This one returns whether oned answers.
bool share_a_connection(const Onehost& onehost, std::span<PlannedUpdate* const>& left,
                        Transcript& transcript) {
    while (left.size() > 1) {
        std::vector<TemplateUpdate> updates;
        std::ranges::transform(left, std::back_inserter(updates), update_of);
        const auto answers = update_over_connection(updates, onehost.timeout);
        if (answers.empty()) break;
        for (std::size_t i = 0; i < answers.size(); ++i) record(*left[i], answers[i], transcript);
        left = left.subspan(answers.size());
        if (answers.back().unanswered) return false;
    }
    return true;
}

void run_a_command_each(const Onehost& onehost, std::span<PlannedUpdate* const>& left, std::size_t at_once,
                        Transcript& transcript) {
    const std::size_t enough_silence = std::max<std::size_t>(at_once, 3);
    std::size_t unanswered = 0;  // In a row.
    const auto next = [&]() -> std::optional<Job> {
        if (left.empty() || unanswered >= enough_silence) return std::nullopt;
        PlannedUpdate* each = left.front();
        left = left.subspan(1);
        return update_by_command(update_of(each),
                                 [&unanswered, &transcript, each](const UpdateAnswer& answer) {
                                     unanswered = answer.unanswered ? unanswered + 1 : 0;
                                     record(*each, answer, transcript);
                                 });
    };
    run_jobs(next, {.timeout = onehost.timeout, .at_once = at_once});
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

    std::span<PlannedUpdate* const> left = due;
    if (share_a_connection(onehost, left, transcript))
        run_a_command_each(onehost, left, options.at_once, transcript);
    if (!left.empty()) {
        complain("slicectl", fmt::format("oned does not answer, so {} more hosts are left for the next run",
                                         left.size()));
    }
    return transcript.is_whole() && std::ranges::all_of(due, &PlannedUpdate::in_force);
}

}  // namespace sliceprobe
