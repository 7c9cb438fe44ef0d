#include "slicectl/sync/confirm.hpp"

#include <fmt/format.h>

#include <random>

#include "base/clock.hpp"
#include "base/quoting.hpp"
#include "base/trace.hpp"
#include "parsers/opennebula/notes.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/fleet/renames.hpp"

namespace sliceprobe {
namespace {

struct Told {
    const OnedHost* host = nullptr;
    std::optional<HostRecord> before;
    HostRecord after;
    bool needs_delivery = false;

    /// Hosts that failed last time go last, and those that withhold memory go first.
    int rank() const { return !after.failure.empty() ? 2 : static_cast<int>(!host->held_since); }
};

// The host gets all of it or nothing.
std::string delivery_command(const Remotes& copy, const Told& told) {
    return fmt::format(
        "test ! -d {0} || {{ mkdir -p {1} && printf '%s\\n' {2} > {3}.new && mv -f {3}.new {3}; }}",
        shell_word(copy.ours()), shell_word(copy.confirmations()),
        shell_word(note_text(HostRecord{told.after.confirmation})),
        shell_word(copy.confirmation(told.host->id)));
}

std::vector<Delivery> deliveries_due(const std::vector<Told>& all, const Remotes& remotes) {
    std::vector<const Told*> waiting;
    for (const auto& told : all) {
        if (told.needs_delivery) waiting.push_back(&told);
    }
    if (waiting.empty()) return {};
    // So that the same hosts do not use up every run's time.
    std::ranges::shuffle(waiting, std::minstd_rand(static_cast<unsigned>(::getpid())));
    std::ranges::stable_sort(waiting, {}, &Told::rank);
    const Remotes copy = remotes_on_hosts(remotes);
    std::vector<Delivery> deliveries;
    deliveries.reserve(waiting.size());
    for (const Told* told : waiting) deliveries.push_back({told->host, delivery_command(copy, *told)});
    return deliveries;
}

}  // namespace

void confirm(const std::vector<PlannedUpdate>& planned, const Remotes& remotes, const Canary& canary,
             Outlet& outlet) {
    std::vector<Told> all;
    const auto now = seconds_now();
    for (const auto& [host, update, in_force] : planned) {
        if (!in_force || !update.confirmation) continue;
        Told& told = all.emplace_back(Told{host, read_note<HostRecord>(remotes.confirmation(host->id))});
        told.after = told.before.value_or(HostRecord{});
        told.after.confirmation = *update.confirmation;
        if (!rename_of(*host, told.after.name, remotes, canary).has_lost_anything())
            told.after.name = host->name;
        told.needs_delivery = needs_delivery(*host, answer_to(told.after.confirmation), now);
        if (!told.needs_delivery) told.after.failure.clear();
        trace("host {} may open node '{}', and {}", host->name, told.after.confirmation.open.ranges(),
              told.needs_delivery ? "must be told so" : "needs no delivery");
    }
    const auto failures = outlet.execute(deliveries_due(all, remotes));
    for (auto& told : all) {
        if (const auto tried = failures.find(told.host->id); tried != failures.end())
            told.after.failure = tried->second;
        if (told.before != told.after)
            outlet.execute({remotes.confirmation(told.host->id), note_text(told.after),
                            "confirm host " + told.host->name});
    }
    // Hosts need a confirmation from the day that they get this folder.
    if (!is_folder(remotes.confirmations()))
        outlet.execute({remotes.confirmations() + "/", "", "show the hosts that the timer runs"});
}

}  // namespace sliceprobe
