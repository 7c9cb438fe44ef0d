#include <fmt/format.h>

#include <list>
#include <random>

#include "base/quoting.hpp"
#include "base/trace.hpp"
#include "base/waiting.hpp"
#include "parsers/opennebula/notes.hpp"
#include "slicectl/fleet/duties.hpp"
#include "slicectl/fleet/front_end_files.hpp"

namespace sliceprobe {
namespace {

// The host gets all of it or nothing.
std::string delivery_command(const Remotes& copy, std::uint64_t host, const Confirmation& confirmation) {
    return fmt::format(
        "test ! -d {0} || {{ mkdir -p {1} && printf '%s\\n' {2} > {3}.new && mv -f {3}.new {3}; }}",
        shell_word(copy.ours()), shell_word(copy.confirmations()),
        shell_word(note_text(HostRecord{confirmation})), shell_word(copy.confirmation(host)));
}

// Hosts that are held go first, and those that failed last time go last. Within each group the order is
// random, so that the same hosts do not use up every run's time.
void put_in_order(std::vector<Delivery>& deliveries) {
    std::ranges::shuffle(deliveries, std::minstd_rand(static_cast<unsigned>(::getpid())));
    std::ranges::stable_sort(deliveries, {}, [](const Delivery& each) {
        return each.failure->empty() ? static_cast<int>(!each.host->held_since) : 2;
    });
}

}  // namespace

void confirm(const std::vector<PlannedUpdate>& planned, const Remotes& remotes, const FleetSettings& settings,
             Outlet& outlet) {
    struct Record {
        const OnedHost* host;
        std::optional<HostRecord> before;
        HostRecord after = before.value_or(HostRecord{});
    };
    std::list<Record> records;
    std::vector<Delivery> deliveries;
    std::optional<Remotes> copy;
    const auto now = seconds_now();
    for (const auto& [host, update, in_force] : planned) {
        const auto confirmation = in_force ? confirmation_for(*host) : std::nullopt;
        if (!confirmation) continue;
        HostRecord& record =
            records.emplace_back(Record{host, read_note<HostRecord>(remotes.confirmation(host->id))}).after;
        record.confirmation = *confirmation;
        if (!settings.rename_of(*host, record.name).has_lost_anything()) record.name = host->name;
        const bool is_due = needs_delivery(*host, answer_to(*confirmation), now);
        trace("host {} may open node '{}', and {}", host->name, confirmation->open.ranges(),
              is_due ? "must be told so" : "needs no delivery");
        if (is_due) {
            if (!copy) copy = remotes_on_hosts(remotes);
            deliveries.push_back({host, delivery_command(*copy, host->id, *confirmation), &record.failure});
        } else {
            record.failure.clear();
        }
    }
    put_in_order(deliveries);
    outlet.execute(deliveries);
    for (const auto& [host, before, after] : records) {
        if (before != after)
            outlet.execute({remotes.confirmation(host->id), note_text(after), "confirm host " + host->name});
    }
    // A host needs a confirmation from the day that a copy of the tree brings it this folder.
    if (!is_folder(remotes.confirmations()))
        outlet.execute({remotes.confirmations() + "/", "", "show the hosts that the timer runs"});
}

}  // namespace sliceprobe
