#include "output/fleet.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/quoting.hpp"
#include "model/phrases.hpp"
#include "output/findings.hpp"
#include "output/json_text.hpp"
#include "output/metrics.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t most_shown_cases = 4;

/// The findings of one name that have the same consequence: each distinct evidence, with its hosts.
struct Problem {
    struct Advice {
        std::string_view label;
        std::string text;
        std::vector<std::string_view> hosts;
    };

    const Finding* first = nullptr;
    std::set<const OnedHost*> hosts;
    std::map<std::string_view, std::vector<std::string_view>> cases;
    std::vector<Advice> advice;
    std::size_t more_advice = 0;

    void add(const Finding& finding, const OnedHost* host) {
        if (first == nullptr) first = &finding;
        hosts.insert(host);
        const auto name = host == nullptr ? std::string_view("front-end") : host->name;
        cases[finding.evidence].push_back(name);
        if (!finding.remedy.empty()) advise("remedy", finding.remedy.command(), name);
        for (const auto& choice : finding.choices) advise("choice", choice, name);
    }

    void advise(std::string_view label, const std::string& text, std::string_view host) {
        if (const auto known = std::ranges::find(advice, text, &Advice::text); known != advice.end()) {
            if (known->hosts.back() != host) known->hosts.push_back(host);
        } else if (std::ranges::count(advice, label, &Advice::label) <
                   static_cast<std::ptrdiff_t>(most_shown_cases)) {
            advice.push_back({label, text, {host}});
        } else {
            ++more_advice;
        }
    }
};

std::string problem_text(const Problem& problem, const Palette& palette) {
    std::string text = heading_of(*problem.first, palette);
    if (!problem.hosts.contains(nullptr))
        text += fmt::format(" on {} host{}", problem.hosts.size(), problem.hosts.size() == 1 ? "" : "s");
    text += '\n';
    std::vector<std::string_view> others;
    std::size_t shown = 0;
    for (const auto& [evidence, hosts] : problem.cases) {
        if (++shown <= most_shown_cases) {
            text += folded("  evidence:    ", fmt::format("{}: {}", first_few(hosts), evidence));
        } else {
            others.insert(others.end(), hosts.begin(), hosts.end());
        }
    }
    std::ranges::sort(others);
    others.erase(std::unique(others.begin(), others.end()), others.end());
    if (!others.empty()) text += folded("  also on:     ", first_few(others));
    text += folded("  consequence: ", problem.first->consequence);
    const std::vector<std::string_view>* named = nullptr;
    for (const auto& [label, words, hosts] : problem.advice) {
        if (named == nullptr ? hosts.size() != problem.hosts.size() : hosts != *named)
            text += folded("  for:         ", first_few(*(named = &hosts)));
        // A command stays on one line, to be pasted.
        const bool has_command = label == "remedy" || words.find("run: ") != std::string::npos;
        text += has_command ? fmt::format("  {}:      {}\n", label, printable(words))
                            : folded("  choice:      ", words);
    }
    if (problem.more_advice != 0)
        text +=
            fmt::format("  and {} more remedies or choices; --format json has all\n", problem.more_advice);
    return text + '\n';
}

std::string table_of_hosts(const FleetStatus& status, const Palette& palette) {
    // A column grows with its longest text, up to the length of a host name.
    const auto width_of = [&](std::string OnedHost::*text, std::size_t width) {
        for (const auto& row : status.hosts) width = std::max(width, (row.host->*text).size());
        return std::min<std::size_t>(width, 63);
    };
    const std::string layout = fmt::format(
        "{{:<{}}} {{:<{}}} {{:>6}} {{:>10}} {{:>7}}  {{:<{}}} {{:<10}} {{:<7}} {{:>10}} {{:>10}}",
        width_of(&OnedHost::name, 20), width_of(&OnedHost::slice, 16), width_of(&OnedHost::version, 8));
    const auto columns = fmt::runtime(layout);
    std::string text = fmt::format(columns, "HOST", "SLICE", "CPUS", "OFFERED", "AGE", "VERSION", "STATE",
                                   "HOOK", "BOOKED", "HELD") +
                       '\n';
    for (const auto& [host, age, findings] : status.hosts) {
        const auto if_ours = [ours = host->is_ours()](const std::string& value) {
            return ours && !value.empty() ? printable(value) : "-";
        };
        const bool knows_use = host->is_ours() && host->held && !host->probe_has_failed();
        text += fmt::format(columns, printable(host->name), if_ours(host->slice),
                            static_cast<double>(host->total_cpu) / 100, human(host->total_memory),
                            age ? duration_text(*age) : "-", if_ours(host->version), name_of(host->state),
                            if_ours(host->hook), human(host->allocated_memory),
                            knows_use ? human(*host->held) : "-");
        if (knows_use && palette.enabled)
            text += ' ' + bar(host->held->count, host->room.host.value_or(host->total_memory).count, palette);
        text += '\n';
        for (const auto& node : host->nodes) {
            if (const auto why = why_node_is_closed(*host, node); !why.empty())
                text += fmt::format("  node {} takes no VM: {}\n", node.id, why);
        }
    }
    return text;
}

}  // namespace

std::string as_text(const FleetStatus& status, const Palette& palette) {
    std::map<std::tuple<bool, int, std::string_view, bool, std::string_view>, Problem> problems;
    status.for_each_finding([&](const Finding& finding, const OnedHost* host) {
        problems[{finding.ignored, -static_cast<int>(finding.severity), finding.name, host != nullptr,
                  finding.consequence}]
            .add(finding, host);
    });
    std::string text = problems.empty() ? "ok: no findings\n\n" : "";
    for (const auto& entry : problems) text += problem_text(entry.second, palette);
    return text + table_of_hosts(status, palette);
}

// It renders one entry at a time, since a JSON tree of a large fleet would take several times the memory.
std::string as_json(const FleetStatus& status) {
    std::string text = "{\"findings\": [";
    const auto add = [&](const Json& entry) {
        text.append(text.ends_with('[') ? "\n" : ",\n").append(json_text(entry, -1)).pop_back();
    };
    status.for_each_finding([&](const Finding& finding, const OnedHost* host) {
        Json entry = finding_json(finding);
        entry["host"] = host == nullptr ? Json() : Json(host->name);
        add(entry);
    });
    text += "],\n\"hosts\": [";
    for (const auto& [host, age, findings] : status.hosts) {
        const auto if_ours = [ours = host->is_ours()](const std::string& value) {
            return ours && !value.empty() ? Json(value) : Json();
        };
        add({{"id", host->id},
             {"name", host->name},
             {"state", name_of(host->state)},
             {"slice", if_ours(host->slice)},
             {"status", if_ours(host->status)},
             {"total_cpu_percent", host->total_cpu},
             {"total_memory_kib", host->total_memory.kib()},
             {"booked_memory_kib", host->allocated_memory.kib()},
             {"held_memory_kib", host->is_ours() && host->held ? Json(host->held->kib()) : Json()},
             {"overcommitted", host->overcommit().is_on},
             {"hook", if_ours(host->hook)},
             {"report_age_seconds", age ? Json(age->count()) : Json()},
             {"version", if_ours(host->version)}});
    }
    return text + "]}\n";
}

std::string as_prometheus(const FleetStatus& status) {
    std::set<std::array<std::string_view, 3>> raised;
    status.for_each_finding([&](const Finding& finding, const OnedHost* host) {
        const auto name = host == nullptr ? std::string_view() : host->name;
        if (!finding.ignored) raised.insert({finding.name, name_of(finding.severity), name});
    });
    Metrics metrics;
    metrics.family("fleet_finding", "1 for each finding on a host. The front-end's have no host.");
    for (const auto& [name, severity, host] : raised) {
        metrics.sample(
            1,
            {{"name", std::string(name)}, {"severity", std::string(severity)}, {"host", std::string(host)}});
    }
    metrics.family("fleet_hosts", "Hosts that have our report.")
        .sample(
            std::ranges::count_if(status.hosts, [](const HostStatus& each) { return each.host->is_ours(); }));
    metrics.family("fleet_report_age_seconds", "The age of a host's last report.");
    for (const auto& each : status.hosts) {
        if (each.age) metrics.sample(each.age->count(), {{"host", each.host->name}});
    }
    metrics.family("fleet_timestamp_seconds", "When this was made.")
        .sample(status.now.time_since_epoch().count());
    return metrics.text();
}

NagiosResult as_nagios(const FleetStatus& status) {
    Findings counted;
    status.for_each_finding([&](const Finding& f, const OnedHost*) {
        counted.push_back({.name = f.name, .severity = f.severity, .ignored = f.ignored});
    });
    return as_nagios(fmt::format("{} hosts", status.hosts.size()), counted, {{"hosts", status.hosts.size()}});
}

}  // namespace sliceprobe
