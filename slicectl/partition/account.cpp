#include "slicectl/partition/account.hpp"

#include <fmt/format.h>

#include "base/quoting.hpp"
#include "model/findings/residents.hpp"
#include "model/phrases.hpp"
#include "output/json_text.hpp"
#include "output/screen.hpp"
#include "slicectl/change/sentences.hpp"
#include "slicectl/commands.hpp"

namespace sliceprobe {
namespace {

std::vector<std::string> notes_on(const Plan& plan, const WorkOutcome& outcome) {
    std::vector<std::string> notes;
    for (const auto& service : services_that_wait(plan.after))
        notes.push_back(fmt::format("{} moves to {} when you restart it.", service.unit(), service.home));
    if (outcome.immovable.empty() || !plan.target.steers_interrupts) return notes;
    notes.push_back(
        fmt::format("The kernel does not let these be moved: {}. The kernel argument "
                    "isolcpus=managed_irq,{} keeps managed interrupts off the VMs' CPUs where it can.",
                    first_few(outcome.immovable), plan.vms().cpus.ranges()));
    return notes;
}

std::string summary_of_success(const Intent& intent, bool changed) {
    if (intent.plan)
        return changed ? "The layout is in force." : "Nothing to change: the layout is already in force.";
    return changed ? "The layout is undone. Services that it moved go back when you restart them."
                   : "Nothing to undo: no layout is applied.";
}

}  // namespace

Account account_of_dry_run(const Intent& intent) {
    Account account{.state = "unchanged", .errors = intent.refusals, .dry_run = true};
    if (intent.plan) account.warnings = intent.plan->warnings;
    if (!intent.refusals.empty()) {
        account.summary = "nothing would be changed";
        account.exit_status = exit_trouble;
        return account;
    }
    account.changes = sentences_of(intent.work.changes);
    account.summary = account.changes.empty() ? summary_of_success(intent, false)
                                              : "This was a dry run: nothing has changed.";
    return account;
}

Account account_of(const Intent& intent, const WorkOutcome& outcome) {
    Account account{.changes = sentences_of(outcome.done),
                    .errors = outcome.errors,
                    .exit_status = outcome.exit_status()};
    const auto end = [&](const char* state, std::string summary) {
        account.state = state;
        account.summary = std::move(summary);
        return account;
    };
    if (outcome.ending == WorkOutcome::Ending::as_it_was) return end("unchanged", "the host is as it was");
    if (outcome.ending == WorkOutcome::Ending::unfinished && !intent.plan)
        return end("unfinished", "the layout is only partly undone; run 'slicectl apply --undo' again");
    if (outcome.ending == WorkOutcome::Ending::unfinished) {
        const auto left = account.changes.empty()
                              ? ""
                              : ", with these steps not taken back: " + first_few(account.changes, "; ");
        return end("unfinished", "the host is left unfinished" + left +
                                     "; run 'slicectl apply' again, or 'slicectl apply --undo'");
    }
    if (!intent.plan) return end("undone", summary_of_success(intent, !account.changes.empty()));
    account.warnings = intent.plan->warnings;
    account.notes = notes_on(*intent.plan, outcome);
    account.errors = outcome.shortfalls;
    return outcome.shortfalls.empty() ? end("applied", summary_of_success(intent, !account.changes.empty()))
                                      : end("partial", "the rest of the layout is in force");
}

std::string as_text(const Account& account) {
    if (account.exit_status == exit_trouble) return {};
    std::string text;
    for (const auto& change : account.changes)
        text += (account.dry_run ? "Would change: " : "Changed: ") + printable(change) + '\n';
    for (const auto& note : account.notes) text += printable(note) + '\n';
    for (const auto& warning : account.warnings) text += folded("Warning: ", warning);
    return account.exit_status == 0 ? text + account.summary + '\n' : text;
}

std::string as_json(const Account& account) {
    return json_text({{"state", account.state},
                      {"changed", !account.changes.empty()},
                      {"dry_run", account.dry_run},
                      {"changes", account.changes},
                      {"notes", account.notes},
                      {"warnings", account.warnings},
                      {"errors", account.errors}});
}

}  // namespace sliceprobe
