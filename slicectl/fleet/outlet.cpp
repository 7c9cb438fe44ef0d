#include "slicectl/fleet/outlet.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <filesystem>

#include "base/quoting.hpp"
#include "base/replace_file.hpp"
#include "base/trace.hpp"
#include "base/waiting.hpp"
#include "base/write.hpp"
#include "slicectl/change/sentences.hpp"
#include "slicectl/fleet/times.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t deliveries_at_once = 32;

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

void Outlet::list_once(const std::string& change) {
    if (listed_.insert(change).second) say("would " + change);
}

void Outlet::tell_of(const TemplateUpdate& update, const UpdateAnswer& answer) {
    if (!answer.failure.empty()) return fail(fmt::format("{}: {}", update.subject, answer.failure));
    say(fmt::format("{}: {} to {}", update.subject, dry_run_ ? "would be updated" : "updated",
                    update.purpose));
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
        list_once(fmt::format("{} {}, to {}", write.text ? "write" : "remove", write.path, write.purpose));
        return true;
    }
    trace("writes {}, to {}", write.path, write.purpose);
    try {
        std::filesystem::create_directories(std::filesystem::path(write.path).parent_path());
        if (!write.text) {
            std::filesystem::remove(write.path);
        } else if (write.mode) {
            replace_file(write.path, *write.text, *write.mode, write.drafts);
        } else if (!write.path.ends_with('/')) {
            write_in_place(write.path, *write.text);
        }
        return true;
    } catch (const std::exception& error) {
        // A full disk would fail each host's file alike.
        if (!std::exchange(has_told_of_a_file_, true)) fail(error.what());
        return false;
    }
}

void Outlet::execute(std::span<const Delivery> deliveries) {
    if (dry_run_) {
        for (const auto& each : deliveries)
            say(about_host(*each.host, "would get its confirmation over SSH"));
        return;
    }
    const Deadline deadline(times::to_start_deliveries);
    std::size_t tried = 0;
    const auto next = [&]() -> std::optional<Job> {
        if (tried == deliveries.size() || deadline.has_passed()) return std::nullopt;
        const Delivery& delivery = deliveries[tried++];
        return Job{{"ssh", "-o", "BatchMode=yes", "--", delivery.host->name, delivery.command},
                   [this, &delivery](const Ended& ended) {
                       const std::string& why = *delivery.failure =
                           ended.failure ? ended.failure->what() : "";
                       if (!why.empty())
                           fail(about_host(*delivery.host, "its nodes cannot be confirmed: " + why));
                   }};
    };
    run_jobs(next, {.timeout = times::for_a_delivery, .at_once = at_once_.value_or(deliveries_at_once)});
    trace("{} deliveries were tried, and {} are left for the next run", tried, deliveries.size() - tried);
}

void Outlet::execute(const Work& work, Machine& machine) {
    if (dry_run_) {
        for (const auto& sentence : sentences_of(work.changes, machine.root())) list_once(sentence);
    } else if (const WorkOutcome outcome = sliceprobe::execute(work, machine); !outcome.errors.empty()) {
        throw Error(outcome.errors.front() + "; run this again to finish");
    }
}

void Outlet::run(const std::vector<std::string>& words, std::chrono::seconds timeout) {
    if (dry_run_) return list_once(fmt::format("run {}", fmt::join(words, " ")));
    run_program(words, timeout, 64 * mebibyte);
}

}  // namespace sliceprobe
