#include "slicectl/change/sentences.hpp"

#include <fmt/format.h>
#include <set>

namespace sliceprobe {
namespace {

struct Speaker {
    const std::string& root;

    template <class Set>
    static std::string moved(const CpusetChange<Set>& c, const char* what) {
        const auto list = [&](const Set& set) { return (set.empty() ? c.all : set).ranges(); };
        if (list(c.before) == list(c.after))
            return fmt::format("{}: {} set to {}", c.slice, what, list(c.after));
        return fmt::format("{}: {} from {} to {}", c.slice, what, list(c.before), list(c.after));
    }

    std::string operator()(const FolderChange&) const { return {}; }
    std::string operator()(const FileChange& c) const {
        return fmt::format("{} {}{}{}{}", c.after ? "write" : "remove", root, c.path,
                           c.effect.empty() ? "" : ": ", c.effect);
    }
    std::string operator()(const ModeChange& c) const {
        return fmt::format("set the mode of {}{} to {:o}", root, c.path, c.after);
    }
    std::string operator()(const CpusetChange<CpuSet>& c) const { return moved(c, "CPUs"); }
    std::string operator()(const CpusetChange<NodeSet>& c) const { return moved(c, "nodes"); }
    std::string operator()(const LimitChange& c) const {
        const auto text = [](std::optional<Bytes> limit, std::optional<Bytes> other) {
            return limit ? human_beside(*limit, other.value_or(Bytes{})) : "no limit";
        };
        return fmt::format("{}: memory from {} to {}", c.slice, text(c.before, c.after),
                           text(c.after, c.before));
    }
    std::string operator()(const RunChange& c) const { return (c.after ? "start " : "stop ") + c.slice; }
    std::string operator()(const PoolChange& c) const {
        return fmt::format("node {}: pages of {} from {} to {}", c.pool.node, human(c.pool.page_size),
                           c.before, c.after);
    }
    std::string operator()(const InterruptChange& c) const {
        return "interrupts: to CPU " + c.after.ranges();
    }
    std::string operator()(const MaskChange& c) const {
        return fmt::format("{}: from CPU {} to {}",
                           c.mask == Mask::workqueues ? "workqueues" : "new interrupts", c.before.ranges(),
                           c.after.ranges());
    }
    std::string operator()(const KernelThreadChange& c) const {
        return "kernel threads: to CPU " + c.after.ranges();
    }
    std::string operator()(const HelperChange& c) const {
        return fmt::format("move {} to {}", c.what, c.after.ancestor(1).name());
    }
    std::string operator()(const BalancerRestart&) const { return "restart irqbalance, if it runs"; }
    std::string operator()(const TimerChange& c) const {
        return (c.after ? "enable and start " : "stop and disable ") + c.unit;
    }
    std::string operator()(const Reload&) const { return "reload systemd"; }
    std::string operator()(const PinRestore&) const { return {}; }
};

}  // namespace

std::vector<std::string> sentences_of(const Changes& changes, const std::string& root) {
    std::vector<std::string> sentences;
    std::set<std::string> said{""};
    for (const auto& change : changes) {
        if (auto sentence = std::visit(Speaker{root}, change); said.insert(sentence).second)
            sentences.push_back(std::move(sentence));
    }
    return sentences;
}

}  // namespace sliceprobe
