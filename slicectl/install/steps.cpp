#include "slicectl/install/steps.hpp"

#include "base/quoting.hpp"
#include "base/write.hpp"
#include "slicectl/change/carry_out.hpp"
#include "slicectl/change/sentences.hpp"

namespace sliceprobe {

void Steps::take(const Work& work, Machine& machine) {
    if (!dry_run_) {
        if (const WorkOutcome outcome = execute(work, machine); !outcome.errors.empty())
            throw Error(outcome.errors.front() + "; run this again to finish");
        return;
    }
    say(work.changes, machine);
}

void Steps::take(const Changes& changes) {
    Machine machine("/");
    if (dry_run_) return say(changes, machine);
    for (const auto& change : changes) carry_out(change, machine);
}

void Steps::say(const Changes& changes, const Machine& machine) {
    for (const auto& sentence : sentences_of(changes, machine.root())) {
        if (said_.insert(sentence).second) print(printable("would " + sentence) + '\n');
    }
}

}  // namespace sliceprobe
