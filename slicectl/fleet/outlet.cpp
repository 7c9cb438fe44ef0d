#include "slicectl/fleet/outlet.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>
#include <filesystem>

#include "base/quoting.hpp"
#include "base/replace_file.hpp"
#include "base/trace.hpp"
#include "base/waiting.hpp"
#include "base/write.hpp"

namespace sliceprobe {
namespace {

// Each of OpenNebula's commands keeps a CPU busy while Ruby starts. ssh mostly waits.
constexpr std::size_t commands_at_once = 8;
constexpr std::size_t deliveries_at_once = 32;
// Together these stay below the timer's period, so that no reservation waits for hosts that are down.
constexpr std::chrono::seconds time_to_start_deliveries(3);
constexpr std::chrono::seconds time_for_a_delivery(5);

std::string subject_of(const OnedHost& host) {
    return fmt::format("host {} ({})", host.id, host.name);
}

void write_in_place(const std::string& path, std::string text) {
    const Descriptor fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644));
    if (!fd) fail_with_errno(path, "write");
    const auto size = static_cast<std::size_t>(std::max<off_t>(::lseek(fd.get(), 0, SEEK_END), 0));
    if (text.size() + 1 < size) text.resize(size - 1, ' ');
    ::lseek(fd.get(), 0, SEEK_SET);
    write_all(fd.get(), text + '\n', path);
}

}  // namespace

std::string about_host(const OnedHost& host, std::string_view text) {
    return printable(fmt::format("{}: {}", subject_of(host), text));
}

Outlet::Outlet(const Onehost& onehost, bool dry_run, std::optional<std::size_t> at_once)
    : timeout_(onehost.timeout), dry_run_(dry_run), at_once_(at_once) {
    std::signal(SIGPIPE, SIG_IGN);
}

void Outlet::fail(std::string_view why) {
    complain("slicectl", why);
    has_failed_ = true;
}

void Outlet::attempt(const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception& error) {
        fail(error.what());
    }
}

void Outlet::say(std::string_view text) {
    if (!std::exchange(can_print_, false)) return;
    attempt([&] {
        print(printable(text) + '\n');
        can_print_ = true;
    });
}

void Outlet::tell_of(const TemplateUpdate& update, const UpdateAnswer& answer) {
    if (!answer.failure.empty()) return fail(fmt::format("{}: {}", update.subject, answer.failure));
    say(fmt::format("{}: {} to {}", update.subject, dry_run_ ? "would be updated" : "updated",
                    update.purpose));
}

void Outlet::share_a_connection(std::span<const TemplateUpdate> updates, std::vector<UpdateAnswer>& answers) {
    while (updates.size() - answers.size() > 1 && (answers.empty() || !answers.back().unanswered)) {
        const auto more = update_over_connection(updates.subspan(answers.size()), timeout_);
        if (more.empty()) return;
        for (const auto& answer : more) {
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
        return update_by_command(updates[i], [&, i](const UpdateAnswer& answer) {
            unanswered_in_a_row = answer.unanswered ? unanswered_in_a_row + 1 : 0;
            tell_of(updates[i], answers[i] = answer);
        });
    };
    run_jobs(next, {.timeout = timeout_, .at_once = at_once});
}

std::vector<UpdateAnswer> Outlet::execute(std::span<const TemplateUpdate> updates) {
    std::vector<UpdateAnswer> answers;
    if (dry_run_) {
        for (const auto& update : updates) tell_of(update, answers.emplace_back());
        return answers;
    }
    share_a_connection(updates, answers);
    if (answers.empty() || !answers.back().unanswered) run_a_command_each(updates, answers);
    if (answers.size() < updates.size()) {
        fail(fmt::format("oned does not answer, so {} more {}s are left for the next run",
                         updates.size() - answers.size(), updates.front().kind));
    }
    return answers;
}

void Outlet::execute(std::vector<PlannedUpdate>& planned) {
    std::vector<PlannedUpdate*> due;
    for (auto& each : planned) {
        for (const auto& note : each.update.notes) say(about_host(*each.host, note));
        each.in_force = !each.update.due;
        if (each.update.due) due.push_back(&each);
    }
    std::ranges::stable_partition(due, [](const PlannedUpdate* each) { return each->update.urgent; });
    std::vector<TemplateUpdate> updates;
    updates.reserve(due.size());
    for (const auto* each : due)
        updates.push_back(
            {"host", each->host->id, each->update.attributes, subject_of(*each->host), each->update.purpose});
    const auto answers = execute(updates);
    for (std::size_t i = 0; i < answers.size(); ++i) due[i]->in_force = answers[i].failure.empty();
}

bool Outlet::execute(const FileWrite& write) {
    if (dry_run_) {
        say(fmt::format("would write {}, to {}", write.path, write.purpose));
        return true;
    }
    trace("writes {}, to {}", write.path, write.purpose);
    try {
        std::filesystem::create_directories(std::filesystem::path(write.path).parent_path());
        if (write.path.ends_with('/')) return true;
        write.mode ? replace_file(write.path, write.text, *write.mode, write.drafts)
                   : write_in_place(write.path, write.text);
        return true;
    } catch (const std::exception& error) {
        // A full disk would fail each host's file alike.
        if (!std::exchange(has_told_of_a_file_, true)) fail(error.what());
        return false;
    }
}

std::map<std::uint64_t, std::string> Outlet::execute(std::span<const Delivery> deliveries) {
    std::map<std::uint64_t, std::string> failures;
    if (dry_run_) {
        for (const auto& each : deliveries)
            say(about_host(*each.host, "would get its confirmation over SSH"));
        return failures;
    }
    const Deadline deadline(time_to_start_deliveries);
    const auto next = [&]() -> std::optional<Job> {
        if (deliveries.empty() || deadline.has_passed()) return std::nullopt;
        const Delivery& delivery = deliveries.front();
        deliveries = deliveries.subspan(1);
        return Job{{"ssh", "-o", "BatchMode=yes", "--", delivery.host->name, delivery.command},
                   [&failures, this, host = delivery.host](const Ended& ended) {
                       const std::string& why = failures[host->id] =
                           ended.failure ? ended.failure->what() : "";
                       if (!why.empty()) fail(about_host(*host, "its nodes cannot be confirmed: " + why));
                   }};
    };
    run_jobs(next, {.timeout = time_for_a_delivery, .at_once = at_once_.value_or(deliveries_at_once)});
    trace("{} deliveries were tried, and {} are left for the next run", failures.size(), deliveries.size());
    return failures;
}

}  // namespace sliceprobe
