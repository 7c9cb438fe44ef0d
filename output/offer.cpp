#include "output/explanation.hpp"

#include <fmt/format.h>

#include "base/quoting.hpp"

#include <functional>

namespace sliceprobe {
namespace {

constexpr std::size_t columns_in_a_table = 5;

/// A line of the table. The first figure is the host's. Each is in MiB, and below zero where it comes off.
struct Row {
    std::string name;
    std::vector<std::int64_t> figures;
    bool is_sum = false;
};

std::int64_t in_mib(Bytes size) {
    return static_cast<std::int64_t>(size.count / one_mib.count);
}

std::string with_commas(std::int64_t number) {
    std::string digits = std::to_string(std::abs(number));
    for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
    return digits;
}

/// Keeps the sum of each column, so that whatever leads to a figure of the offer is on some line.
class Sheet {
public:
    Sheet(const Offer& offer, std::vector<std::size_t> nodes)
        : offer_(offer), nodes_(std::move(nodes)), sums_(nodes_.size() + 1) {}

    /// The host's figure is the sum of the nodes'.
    template <class Figure>
    void add_by_node(const std::string& name, int sign, Figure figure) {
        std::vector<std::int64_t> figures{0};
        for (const std::size_t i : nodes_) {
            figures.push_back(sign * in_mib(figure(offer_.room.nodes[i])));
            figures.front() += figures.back();
        }
        add(name, figures);
    }

    void take(const std::string& name, NodeBytes sizes) {
        add_by_node(name, -1, [&](const NodeRoom& node) { return sizes[node.id]; });
    }

    void take(const std::string& name, Bytes OfferSteps::*size) {
        auto figures = figures_of(size);
        for (auto& figure : figures) figure = -figure;
        add(name, figures);
    }

    /// The line that takes each column to these figures.
    void reach(const std::string& name, std::vector<std::int64_t> figures) {
        for (std::size_t i = 0; i < figures.size(); ++i) figures[i] -= sums_[i];
        add(name, figures);
    }

    void sum(const std::string& name) { rows_.push_back({name, sums_, true}); }

    std::vector<std::int64_t> figures_of(Bytes OfferSteps::*size) const {
        std::vector<std::int64_t> figures{in_mib(offer_.host.*size)};
        for (const std::size_t i : nodes_) figures.push_back(in_mib(offer_.nodes[i].*size));
        return figures;
    }

    const std::vector<std::int64_t>& sums() const { return sums_; }
    const std::vector<Row>& rows() const { return rows_; }

private:
    void add(const std::string& name, const std::vector<std::int64_t>& figures) {
        if (std::ranges::all_of(figures, [](std::int64_t figure) { return figure == 0; })) return;
        for (std::size_t i = 0; i < figures.size(); ++i) sums_[i] += figures[i];
        rows_.push_back({name, figures});
    }

    const Offer& offer_;
    std::vector<std::size_t> nodes_;
    std::vector<std::int64_t> sums_;
    std::vector<Row> rows_;
};

void add_room(Sheet& sheet, const Offer& offer, const std::vector<std::size_t>& nodes) {
    const Room& room = offer.room;
    sheet.add_by_node("memory", 1, std::mem_fn(&NodeRoom::memory));
    sheet.add_by_node("hugepage pools", -1, std::mem_fn(&NodeRoom::pools));
    sheet.add_by_node("kernel and drivers", -1, std::mem_fn(&NodeRoom::kernel));
    sheet.add_by_node("ZFS's floor", -1, std::mem_fn(&NodeRoom::zfs));
    for (const auto& [name, sizes] : room.limits) sheet.take("limit of " + printable(name), sizes);
    sheet.take("held away from home", room.beyond_limits);
    sheet.take("slices without a limit", room.without_limit);
    sheet.take("unreadable slices", room.unknown);
    std::vector<std::int64_t> left{0};
    for (const std::size_t i : nodes) {
        left.push_back(in_mib(room.nodes[i].ordinary()));
        left.front() += left.back();
    }
    sheet.reach("spill between nodes", left);
    left.front() = in_mib(room.on_nodes);
    sheet.reach("over MemTotal", left);
    left.front() = in_mib(offer.host.room + offer.host.uncounted);
    sheet.reach("over the VMs' limit", left);
    sheet.take("VMs that oned does not count", &OfferSteps::uncounted);
    sheet.take("VMs bound to no node", &OfferSteps::unbound);
    sheet.reach("over the host's room", sheet.figures_of(&OfferSteps::room));
    sheet.sum("room");
}

std::string table_text(const std::vector<Row>& rows, const std::vector<std::string>& heads, std::size_t first,
                       const Palette& palette) {
    const std::size_t end = std::min(heads.size(), first + columns_in_a_table);
    std::size_t name_width = screen_width - 10 * columns_in_a_table;
    for (const auto& row : rows)
        name_width = std::max(name_width, std::min(row.name.size() + 2, screen_width - 10 * (end - first)));
    std::string head = fmt::format("{:<{}}", "The offer, in MiB", name_width);
    for (std::size_t i = first; i < end; ++i) head += fmt::format("{:>10}", heads[i]);
    std::string text = palette(Ink::bold, head) + '\n';
    for (const auto& row : rows) {
        std::string line = (row.is_sum ? "= " : "  ") + row.name;
        line = line.size() > name_width ? fmt::format("{}\n{:{}}", line, "", name_width)
                                        : fmt::format("{:<{}}", line, name_width);
        for (std::size_t i = first; i < end; ++i) {
            const auto figure = row.figures[i];
            const char* sign = figure < 0 ? "-" : row.is_sum || &row == &rows.front() ? "" : "+";
            line += fmt::format("{:>10}", figure == 0 && !row.is_sum ? "" : sign + with_commas(figure));
        }
        line.erase(line.find_last_not_of(' ') + 1);
        text += (row.is_sum ? palette(Ink::bold, line) : line) + '\n';
    }
    return text;
}

}  // namespace

std::string offer_table(const Capacity& capacity, const Offer& offer, const Palette& palette) {
    std::vector<std::size_t> nodes;
    std::vector<std::string> heads{"host"};
    std::vector<std::int64_t> totals{in_mib(capacity.memory)};
    for (std::size_t i = 0; i < offer.nodes.size(); ++i) {
        if (!offer.room.nodes[i].allowed || offer.room.nodes[i].memory == Bytes{}) continue;
        nodes.push_back(i);
        heads.push_back(fmt::format("node {}", offer.room.nodes[i].id));
        totals.push_back(in_mib(capacity.nodes[i].total));
    }
    Sheet sheet(offer, nodes);
    add_room(sheet, offer, nodes);
    sheet.take(offer.share_is_set ? "headroom" : "QEMU's share", &OfferSteps::share);
    sheet.take("rounding", &OfferSteps::rounding);
    sheet.take("many or heavy QEMUs", &OfferSteps::more);
    sheet.reach("over the host's total", sheet.figures_of(&OfferSteps::ordinary));
    sheet.reach(offer.whole_pools ? "hugepages on top" : "hugepages that VMs use",
                sheet.figures_of(&OfferSteps::total));
    sheet.reach("no CPU to pin", totals);
    sheet.sum("total");

    std::string text;
    for (std::size_t first = 0; first < heads.size(); first += columns_in_a_table)
        text += (first == 0 ? "" : "\n") + table_text(sheet.rows(), heads, first, palette);
    return text;
}

std::vector<std::string> why_unusual(const Offer& offer) {
    std::vector<std::string> reasons;
    const auto add = [&](Bytes size, std::string_view what) {
        if (size > Bytes{}) reasons.push_back(fmt::format("{} {}", human(size), what));
    };
    const OfferSteps& whole = offer.host;
    add(whole.more, fmt::format("less for many or heavy QEMUs, which need {} now", human(whole.load.qemu)));
    add(whole.uncounted, "less for VMs that oned does not count");
    const bool nodes_decide = offer.room.ordinary() == offer.room.on_nodes;
    add(nodes_decide ? offer.room.kernel_beyond_share : Bytes{},
        "less for what the kernel and its drivers hold beyond their share");
    add(nodes_decide ? size_of(offer.room.unknown) : Bytes{}, "less for slices that cannot be read");
    add(offer.whole_pools ? Bytes{} : whole.total - whole.ordinary, "more for the hugepages that VMs use");
    return reasons;
}

}  // namespace sliceprobe
