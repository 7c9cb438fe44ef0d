#include "probe/shim/hold.hpp"

#include <fmt/format.h>

#include <random>

#include "base/trace.hpp"
#include "parsers/opennebula/notes.hpp"

namespace sliceprobe {
namespace {

constexpr const char* token_file = "token";
constexpr const char* memory_file = "memory";

// The pools count as they were set. Pages that others take and give back are use, and not shape.
std::string shape_of(const Host& host, const Capacity& capacity) {
    std::string text = capacity.pinnable.ranges() + ' ' + capacity.reserved.ranges();
    for (const auto& node : host.topology.nodes) {
        for (const auto& pool : node.pools) {
            const auto given =
                host.applied ? host.applied->pages_of_others(host.slice.path, node.id, pool.page_size) : 0;
            text +=
                fmt::format(" {}:{}:{}:{}", node.id, pool.page_size.kib(), pool.pages - pool.surplus, given);
        }
    }
    for (const auto& [size, limit] : host.slice.hugetlb_limits)
        text += fmt::format(" {}:{}", size.kib(), limit.value.kib());
    return digest_of(text);
}

}  // namespace

Hold::Hold(Shelf& shelf, std::optional<Confirmation> delivered, bool timer_has_run)
    : shelf_(shelf),
      delivered_(std::move(delivered)),
      answer_(delivered_ ? answer_to(*delivered_) : ""),
      stored_(parse_note<Memory>(shelf.read(memory_file)).value_or(Memory{})),
      memory_(stored_) {
    memory_.needs_confirmation = stored_.needs_confirmation || timer_has_run;
    if (delivered_) memory_.booked = delivered_->booked;
}

void Hold::look_at(const Host& host, const Capacity& capacity, std::chrono::sys_seconds now) {
    reserved_ = capacity.reserved;
    token_ = {.shape = shape_of(host, capacity)};
    for (const auto& node : capacity.nodes) {
        if (node.has_pinnable_cpu) token_.nodes.insert(node.id);
    }
    if (const auto stored = parse_note<Token>(shelf_.read(token_file))) {
        if (stored->shape == token_.shape) token_.value = stored->value;
        // The slice has grown onto a node whose CPUs oned has all reserved, even if no timer has ever run.
        if (!(token_.nodes - stored->nodes).empty()) memory_.needs_confirmation = true;
    }
    if (std::ranges::all_of(token_.nodes, [&](unsigned node) { return opens(node); })) {
        memory_.held_since = {};
    } else if (memory_.held_since == std::chrono::sys_seconds{}) {
        memory_.held_since = now;
    }
}

void Hold::keep(const char* name, const std::string& text) {
    try {
        shelf_.write(name, text);
    } catch (const Error& error) {
        trace("{}", error.what());
        if (name == token_file) token_.value.clear();
        if (memory_.needs_confirmation) trouble_ = error.what();
    }
}

// A full disk cannot stop a deletion, so the old token goes before the new one is written.
void Hold::commit() {
    if (memory_ != stored_) keep(memory_file, note_text(memory_));
    if (!token_.value.empty()) return;
    shelf_.remove(token_file);
    std::random_device random;
    token_.value = fmt::format("{:08x}{:08x}", random(), random());
    trace("the host has no token for its CPUs and pools, and makes {}", token_.value);
    keep(token_file, note_text(token_));
}

bool Hold::awaits_word() const {
    return memory_.needs_confirmation && (token_.value.empty() || !delivered_ ||
                                          delivered_->shape != shape_of_report(token_.value, reserved_));
}

bool Hold::opens(unsigned node) const {
    return !memory_.needs_confirmation || (!awaits_word() && delivered_ && delivered_->open.contains(node));
}

NodeSet Hold::close_nodes(Capacity& capacity) const {
    NodeSet held;
    for (auto& node : capacity.nodes) {
        if (!opens(node.id) && node.total > Bytes{}) held.insert(node.id);
        if (const auto debt = memory_.booked.debts.find(node.id); debt != memory_.booked.debts.end())
            node.debt = debt->second;
        if (!opens(node.id) || node.debt > Bytes{}) node.total = node.free = Bytes{};
    }
    return held;
}

}  // namespace sliceprobe
