#include "support/filled_host.hpp"

#include "model/oned/host.hpp"

namespace sliceprobe {
namespace {

MemoryPart part_for(const Guest& guest) {
    return {guest.size, guest.placing == Placing::on_pages ? std::optional(mib * 2) : std::nullopt,
            guest.placing == Placing::unpinned ? NodeSet{} : NodeSet{guest.node}};
}

bool is_on(const Guest& guest, unsigned node) {
    return guest.placing != Placing::unpinned && guest.node == node;
}

}  // namespace

// The kernel keeps 1 GiB and 1% of the host. Without a limit, the storage takes all but the room.
FilledHost::FilledHost(const FilledShape& shape) : shape_(shape) {
    const Bytes each = shape.room / shape.nodes * 2 + shape.pool + gib * 16;
    const Bytes kernel = (gib + each * shape.nodes / 100) / shape.nodes;
    MadeUpHost files({.nodes = shape.nodes, .node_memory = each});
    for (unsigned node = 0; node < shape.nodes; ++node) {
        const auto pages = shape.pool.count / (mib * 2).count;
        files.hugepages(node, mib * 2, pages, pages);
    }
    on_each_node_ = shape.has_limit ? each - shape.pool - kernel : shape.room / shape.nodes;
    if (shape.has_limit) files.slice("memory.max", std::to_string(shape.room.count));
    files.cgroup("storage.slice/memory.max",
                 std::to_string(((each - shape.pool - kernel - on_each_node_) * shape.nodes).count));
    empty_ = files.read();
}

Bytes FilledHost::sum(const std::function<Bytes(const Guest&)>& size) const {
    Bytes all;
    for (const auto& guest : guests_) all += size(guest);
    return all;
}

Booked FilledHost::booked() const {
    if (!reported_.offer) return {};
    OnedHost oned{.room = {reported_.offer->host.capacity}, .allocated_memory = sum(&Guest::size)};
    for (std::size_t id = 0; id < guests_.size(); ++id) oned.vm_ids.insert(static_cast<std::int64_t>(id));
    for (const auto& node : reported_.nodes) {
        const Bytes usage =
            sum([&](const Guest& guest) { return is_on(guest, node.id) ? guest.size : Bytes{}; });
        const Bytes pages = sum([&](const Guest& guest) {
            return is_on(guest, node.id) && guest.placing == Placing::on_pages ? guest.size : Bytes{};
        });
        oned.nodes.push_back({.id = node.id,
                              .usage_kib = static_cast<std::int64_t>(usage.kib()),
                              .pools = {{mib * 2, node.pools[0].pages, pages.count / (mib * 2).count}}});
        oned.room.nodes[node.id] = reported_.offer->nodes[node.id].capacity;
        oned.allocated_hugepages += pages;
    }
    return booked_on(oned);
}

Host FilledHost::host() const {
    Host host = empty_;
    for (const auto& guest : guests_) {
        if (!guest.runs) continue;
        const bool on_pages = guest.placing == Placing::on_pages;
        host.vms.push_back({.name = "one-" + std::to_string(host.vms.size()),
                            .guest_memory = guest.size,
                            .charged = guest.ordinary(),
                            .hugepages = on_pages ? guest.size : Bytes{},
                            .vcpu_count = guest.vcpus(),
                            .parts = {part_for(guest)}});
        if (on_pages) host.topology.nodes[guest.node].pools[0].free -= guest.size.count / (mib * 2).count;
    }
    return host;
}

void FilledHost::report() {
    const Booked now = booked();
    calls += now.crowd != told_.crowd || now.crowds_on_nodes != told_.crowds_on_nodes ? 1 : 0;
    told_ = now;
    Host told_host = host();
    told_host.booked = told_;
    const Capacity before = std::exchange(reported_, reconcile(told_host, {.headroom = {.automatic = true}}));
    ++reports;
    changes +=
        before.offer && reported_.offer && before.offer->host.ordinary != reported_.offer->host.ordinary ? 1
                                                                                                         : 0;
}

bool FilledHost::find_node(Guest& guest) const {
    for (const auto& node : reported_.nodes) {
        guest.node = node.id;
        const Bytes usage =
            sum([&](const Guest& other) { return is_on(other, node.id) ? other.size : Bytes{}; });
        const Bytes pages = sum([&](const Guest& other) {
            return is_on(other, node.id) && other.placing == Placing::on_pages ? other.size : Bytes{};
        });
        if (usage + guest.size <= node.total &&
            (guest.placing != Placing::on_pages || pages + guest.size <= size_of(node.pools)))
            return true;
    }
    return false;
}

// A VM that the hook refuses is counted, and runs all the same, so that the overrun shows too.
void FilledHost::start(Guest& guest) {
    const Domain domain{.name = "one-99999", .memory = {part_for(guest)}, .vcpus = guest.vcpus()};
    // Asking takes most of the test's time, so it is left out for an unpinned VM on a host that is a quarter
    // empty.
    const bool asks = guest.placing != Placing::unpinned || sum(&Guest::ordinary) > shape_.room / 4 * 3;
    refusals += asks && refusal(domain, {.host = host(), .default_page_size = mib * 2}) ? 1 : 0;
    guest.runs = true;
    overrun = std::max(
        {overrun, sum([](const Guest& each) { return each.runs ? each.ordinary() : Bytes{}; }) - shape_.room,
         sum([&](const Guest& each) {
             return each.runs && is_on(each, guest.node) ? each.ordinary() : Bytes{};
         }) - on_each_node_});
}

bool FilledHost::place(Guest guest) {
    if (sum(&Guest::size) + guest.size > reported_.memory) return false;
    if (guest.placing != Placing::unpinned && !find_node(guest)) return false;
    guest.runs = false;
    start(guests_.emplace_back(guest));
    return true;
}

void FilledHost::fill(unsigned burst, const std::function<Guest()>& next) {
    for (unsigned unplaced = 0; unplaced < 20;) {
        report();
        for (unsigned i = 0; i < burst && unplaced < 20; ++i) unplaced = place(next()) ? 0 : unplaced + 1;
    }
}

void FilledHost::end_some(std::mt19937& engine) {
    std::erase_if(guests_, [&](const Guest&) { return engine() % 2 == 0; });
}

void FilledHost::power_off(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) guests_.at(i).runs = false;
}

void FilledHost::resume_all() {
    for (auto& guest : guests_) {
        if (!guest.runs) start(guest);
    }
}

double FilledHost::filled() const {
    return static_cast<double>(
               sum([](const Guest& guest) { return guest.runs ? guest.ordinary() : Bytes{}; }).count) /
           static_cast<double>(shape_.room.count);
}

}  // namespace sliceprobe
