#include "model/oned/confirmation.hpp"

namespace sliceprobe {

Trust next_trust(const std::optional<Trust>& before, const TrustFacts& facts) {
    // Where sync has never run, nobody would ever confirm a first report.
    Trust trust = before.value_or(Trust{.trusted = facts.tree_is_managed ? NodeSet{} : facts.open});
    trust.managed = trust.managed || facts.tree_is_managed;
    if (!before || trust.open != facts.open) trust.token = facts.fresh_token;
    if (facts.confirmed.token == trust.token) trust.trusted = trust.trusted | facts.confirmed.nodes;
    trust.open = facts.open;
    trust.trusted = trust.trusted & facts.open;
    return trust;
}

}  // namespace sliceprobe
