#include "slicectl/change/execute.hpp"

#include "slicectl/change/carry_out.hpp"

namespace sliceprobe {
namespace {

using Ending = WorkOutcome::Ending;

class Execution {
public:
    Execution(const Work& work, Machine& machine) : work_(work), machine_(machine) {}

    WorkOutcome run(const std::function<void()>& check) {
        remove_drafts();
        if (!work_.changes.empty() && !attempt([&] { write_journal(machine_, work_.place, work_.during); }))
            return restore({});
        Changes begun;
        for (const auto& change : work_.changes) {
            if (!outcome_.errors.empty() && work_.on_failure != OnFailure::go_on) break;
            begun.push_back(change);
            if (make(change, work_.on_failure == OnFailure::restore)) outcome_.done.push_back(change);
        }
        if (outcome_.errors.empty() && check) attempt(check);
        if (!outcome_.errors.empty())
            return work_.on_failure == OnFailure::restore ? restore(begun) : end(Ending::unfinished);

        Journal after = work_.after;
        // What could not be put back stays listed.
        if (!outcome_.shortfalls.empty()) after.earlier = work_.during.earlier;
        if (after != Journal{}) after.immovable.insert(immovable_.begin(), immovable_.end());
        if (!attempt([&] { close_journal(after); })) return end(Ending::unfinished);
        return end(outcome_.shortfalls.empty() ? Ending::done : Ending::short_of_it);
    }

private:
    bool attempt(const std::function<void()>& step) {
        try {
            step();
            return true;
        } catch (const std::exception& error) {
            if (std::ranges::count(outcome_.errors, error.what()) == 0)
                outcome_.errors.emplace_back(error.what());
            return false;
        }
    }

    bool make(const Change& change, bool may_fall_short) {
        bool made = false;
        attempt([&] {
            try {
                carry_out(change, machine_);
                made = true;
            } catch (const Immovable& interrupt) {
                immovable_.insert(std::get<InterruptChange>(change).number);
                if (*interrupt.what() != '\0') outcome_.immovable.emplace_back(interrupt.what());
            } catch (const Shortfall& shortfall) {
                if (!may_fall_short) throw;
                outcome_.shortfalls.emplace_back(shortfall.what());
            }
        });
        return made;
    }

    // The change that failed is taken back too, since it may have had half its effect. Taking a cpuset back
    // unpins threads, so the pins are restored even if the run had not come that far.
    WorkOutcome restore(Changes begun) {
        if (!begun.empty() && std::ranges::none_of(begun, is_a<PinRestore>))
            std::ranges::copy_if(work_.changes, std::back_inserter(begun), is_a<PinRestore>);
        Changes left;
        for (const auto& change : reversed(begun)) {
            const auto* interrupt = std::get_if<InterruptChange>(&change);
            if (interrupt != nullptr && immovable_.contains(interrupt->number)) continue;
            if (!make(change, false)) left.push_back(change);
        }
        outcome_.shortfalls.clear();
        outcome_.immovable.clear();
        outcome_.done = reversed(left);
        if (!left.empty()) return end(Ending::unfinished);
        return end(attempt([&] { close_journal(work_.before); }) ? Ending::as_it_was : Ending::unfinished);
    }

    // The folders that hold the journal can go only after it.
    void close_journal(const Journal& journal) {
        write_journal(machine_, work_.place, journal);
        for (auto folder = folder_of(work_.place.lasting); !folder.empty(); folder = folder_of(folder)) {
            if (work_.during.earlier.folders.contains(folder) && !journal.earlier.folders.contains(folder))
                machine_.remove_folder(folder);
        }
    }

    void remove_drafts() {
        std::set<std::string> folders{folder_of(work_.place.lasting), folder_of(work_.place.until_boot)};
        for (const auto& entry : work_.during.earlier.files) folders.insert(folder_of(entry.first));
        for (const auto& entry : work_.during.earlier.folders) folders.insert(entry.first);
        for (const auto& change : work_.changes) {
            if (const auto* file = std::get_if<FileChange>(&change)) folders.insert(folder_of(file->path));
        }
        folders.erase("");
        for (const auto& folder : folders) machine_.remove_drafts(folder);
    }

    WorkOutcome end(Ending ending) {
        outcome_.ending =
            ending == Ending::as_it_was && work_.before.unfinished ? Ending::unfinished : ending;
        return std::move(outcome_);
    }

    const Work& work_;
    Machine& machine_;
    WorkOutcome outcome_;
    std::set<unsigned> immovable_;
};

}  // namespace

Work work_towards(const State& ours, const State& now, const Journal& journal, const JournalPlace& place,
                  const CpuSet& cpus, const NodeSet& nodes) {
    const State whole = with_folders(ours);
    Work work{.place = place,
              .before = journal,
              .during = journal,
              .changes = changes_between(now, completed(whole, journal.earlier), cpus, nodes)};

    // A slice is noted even where it is already as it should be, since its unit is about to change.
    State touched = restricted(now, whole);
    std::erase_if(touched.folders, [](const auto& entry) { return entry.second; });
    touched.folders.erase(folder_of(place.lasting));  // It goes with the journal.
    const auto drop_unchanged = [](auto& part, const auto& wanted) {
        std::erase_if(part, [&](const auto& entry) { return wanted.at(entry.first) == entry.second; });
    };
    drop_unchanged(touched.pools, whole.pools);
    drop_unchanged(touched.interrupts, whole.interrupts);
    drop_unchanged(touched.masks, whole.masks);
    drop_unchanged(touched.kernel_threads, whole.kernel_threads);

    work.during.earlier = completed(journal.earlier, touched);
    work.during.unfinished = true;
    work.after.earlier = restricted(work.during.earlier, whole);
    drop_unchanged(work.after.earlier.pools, whole.pools);
    if (!whole.slices.empty()) work.after.pins = journal.pins;
    if (!whole.interrupts.empty()) work.after.immovable = journal.immovable;
    return work;
}

int WorkOutcome::exit_status() const {
    if (ending == Ending::done) return 0;
    return ending == Ending::short_of_it ? 1 : 2;
}

WorkOutcome execute(const Work& work, Machine& machine, const std::function<void()>& check) {
    return Execution(work, machine).run(check);
}

}  // namespace sliceprobe
