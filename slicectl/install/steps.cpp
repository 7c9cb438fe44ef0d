#include "slicectl/install/steps.hpp"

#include "base/quoting.hpp"
#include "base/write.hpp"
#include "slicectl/change/sentences.hpp"

namespace sliceprobe {

void Steps::take(const Work& work, Machine& machine) {
    if (!dry_run_) {
        if (const WorkOutcome outcome = execute(work, machine); !outcome.errors.empty())
            throw Error(outcome.errors.front() + "; run this again to finish");
        return;
    }
    for (const auto& sentence : sentences_of(work.changes, machine.root())) {
        if (said_.insert(sentence).second) print(printable("would " + sentence) + '\n');
    }
}

}  // namespace sliceprobe
