#include "output/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/findings/check.hpp"
#include "model/phrases.hpp"
#include "output/core_map.hpp"
#include "output/explanation.hpp"
#include "output/formats.hpp"
#include "output/units.hpp"

namespace sliceprobe {
namespace {

std::string slice_table(const Plan& plan, const Palette& palette) {
    constexpr std::string_view columns = "{:<{}} {:>5} {:>10}  {}";
    std::size_t width = 20;
    for (const auto& portion : plan.target.slices) width = std::max(width, portion.name.size() + 2);
    std::string text =
        palette(Ink::bold, fmt::format(columns, "Slices", width, "nodes", "memory", "hugepages")) + '\n';
    for (const auto& portion : plan.target.slices) {
        std::vector<std::string> pages;
        pages.reserve(portion.hugepages.size());
        for (const auto& entry : portion.hugepages)
            pages.push_back(
                fmt::format("{} x {} on node {}", entry.pages, human(entry.page_size), entry.node));
        text += fmt::format(
            columns, "  " + portion.name, width, nodes_of(plan.after.host.topology, portion.cpus).ranges(),
            limit_text(portion.memory_max),
            pages.empty() ? "none"
                          : fmt::to_string(fmt::join(pages, fmt::format("\n{:{}}", "", width + 19))));
        text += '\n';
    }
    return text;
}

std::string listed(std::string_view heading, const std::vector<std::string>& items, const Palette& palette) {
    std::string text = '\n' + palette(Ink::bold, heading) + '\n';
    for (const auto& item : items) text += folded("  - ", item);
    return items.empty() ? text + "  none\n" : text;
}

}  // namespace

std::string as_text(const Plan& plan, const std::vector<std::string>& changes, const Hardware& hardware,
                    const std::string& proposal, const Palette& palette) {
    const Facts& after = plan.after;
    std::string text = proposal.empty() ? ""
                                        : "There is no layout yet. This plan uses the one below, which you "
                                          "can save as\n/etc/sliceprobe/layout.conf and change.\n\n" +
                                              proposal + '\n';
    text += core_map(after, hardware, palette);
    text += '\n' + slice_table(plan, palette) + '\n' + palette(Ink::bold, "The VMs' limit") + '\n';
    for (const auto& term : plan.terms)
        text += fmt::format("  {} {:>10}  {}\n", term.sign, human(term.size), term.what);
    text += listed("Changes", changes, palette);
    text += '\n' + palette(Ink::bold, "OpenNebula would then be offered") + '\n' +
            offer_text(after.host, after.capacity, palette);
    if (!plan.warnings.empty()) text += listed("Warnings", plan.warnings, palette);
    return plan.refusals.empty() ? text
                                 : text + listed("apply would refuse this now", plan.refusals, palette);
}

std::string as_json(const Plan& plan, const std::vector<std::string>& changes, const std::string& proposal) {
    Json slices = Json::array();
    for (const auto& portion : plan.target.slices) {
        slices.push_back({{"name", portion.name},
                          {"cpus", id_array(portion.cpus)},
                          {"nodes", id_array(nodes_of(plan.after.host.topology, portion.cpus))},
                          {"memory_max_bytes", portion.memory_max ? Json(portion.memory_max->count) : Json()},
                          {"hugepages", pages_json(portion.hugepages)},
                          {"services", portion.services}});
    }
    std::vector<std::string> warnings = plan.warnings;
    for (const auto& refusal : plan.refusals)
        warnings.push_back("apply would refuse this now: " + refusal + '.');
    return json_text(Json{
        {"slices", slices},
        {"changes", changes},
        {"warnings", warnings},
        {"refusals", plan.refusals},
        {"proposed_layout", proposal.empty() ? Json() : Json(proposal)},
        {"report", Json::parse(as_json(plan.after.capacity,
                                       status_of(report_findings(plan.after.host, plan.after.capacity))))}});
}

}  // namespace sliceprobe
