#include "model/oned/confirmation.hpp"

#include <fmt/format.h>

namespace sliceprobe {
namespace {

bool has_shrunk(const Trust& before, const TrustFacts& now) {
    return !(before.pinnable - now.pinnable).empty() ||
           std::ranges::any_of(before.pages, [&](const NodePages& pool) {
               return pages_in(now.pages, pool.node, pool.page_size) < pool.pages;
           });
}

}  // namespace

std::string pages_text(const NodePages& pages) {
    return fmt::format("{}:{}:{}", pages.node, pages.page_size.kib(), pages.pages);
}

std::string Confirmation::text() const {
    if (token.empty()) return {};
    std::string text = nodes.empty() ? token : token + ' ' + nodes.ranges();
    if (!report.empty()) text += " report=" + report;
    if (!settled) text += " settled=no";
    if (booked.crowd.vms != 0)
        text += fmt::format(" crowd={}:{}", booked.crowd.vms, booked.crowd.average_guest.kib());
    for (const auto& [node, crowd] : booked.crowds_on_nodes)
        text += fmt::format(" node-crowd={}:{}:{}", node, crowd.vms, crowd.average_guest.kib());
    for (const auto& pool : booked.pages) text += " pages=" + pages_text(pool);
    for (const auto& [node, debt] : debts) text += fmt::format(" debt={}:{}", node, debt.kib());
    return text;
}

Trust next_trust(const std::optional<Trust>& before, const TrustFacts& facts) {
    // Where sync has never run, nobody would ever confirm a first report.
    Trust trust = before.value_or(Trust{.trusted = facts.tree_is_managed ? NodeSet{} : facts.open});
    trust.managed = trust.managed || facts.tree_is_managed;
    if (!before || trust.open != facts.open || trust.pinnable != facts.pinnable || trust.pages != facts.pages)
        trust.token = facts.fresh_token;
    if (has_shrunk(trust, facts) || facts.confirmed.token == Confirmation::no_token) trust.settled = false;
    if (facts.confirmed.token == trust.token) {
        trust.trusted = trust.trusted | facts.confirmed.nodes;
        trust.settled = facts.confirmed.settled;
    }
    trust.open = facts.open;
    trust.trusted = trust.trusted & facts.open;
    trust.pinnable = facts.pinnable;
    trust.pages = facts.pages;
    return trust;
}

}  // namespace sliceprobe
