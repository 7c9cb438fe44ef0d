#include "parsers/settings/keys.hpp"

#include <array>

#include "base/id_list.hpp"
#include "base/typed_size.hpp"
#include "model/findings/table.hpp"

namespace sliceprobe {
namespace {

using Text = const std::string&;
using At = const Place&;

// `8.192M` may mean 8 MiB or 8,192. The doubt does not arise with GiB, since no share is a thousand of those.
Bytes parse_share(Text text, At at, Bytes least_bare) {
    const Bytes size = parse_typed_size(text, at, least_bare);
    if (size < one_gib && point_could_part_thousands(text)) refuse_point(text, at);
    return size;
}

Headroom parse_headroom(Text text, At at) {
    if (lower_case(text) == "auto") return {.automatic = true};
    Headroom headroom;
    if (const auto share = parse_typed_percent(text, at)) {
        headroom.hundredths_of_percent = *share;
    } else {
        headroom.size = parse_share(text, at, one_gib);
    }
    headroom.turned_off = !headroom.is_set();
    return headroom;
}

constexpr std::array policy_table{
    Key{{"slice", "NAME", "the VMs' slice or cgroup path (default machine.slice)"},
        [](Settings& s, Text text, At at) {
            CgroupPath::from_name(text, at);
            s.slice = text;
        }},
    Key{.spec = {"root", "PATH", "read a folder or a recording instead of this host"},
        .set =
            [](Settings& s, Text text, At at) {
                if (text.empty()) throw Error(at, text, "needs a path; the live host is /");
                s.root = text;
            },
        .is_path = true},
    Key{{"host", "NAME", "selects the [host NAME] sections of the settings"},
        [](Settings& s, Text text, At) { s.host = text; }},
    Key{.spec = {"isolate", "LIST", "more CPUs to keep from pinning, such as 2,22-23"},
        .set = [](Settings& s, Text text, At at) { s.policy.isolate = typed_list<CpuSet>(text, at); },
        .check = [](Text text, At at) { check_typed_list(text, CpuSet::max_id, at); }},
    Key{{"memory-limit", "max|high", "high honours memory.high too (default max)"},
        [](Settings& s, Text text, At at) {
            s.policy.honour_high = parse_choice<bool>(text, {{"max", false}, {"high", true}}, at);
        }},
    Key{{"hugepages", "within-limit|on-top", "on-top adds them to the limit (default within-limit)"},
        [](Settings& s, Text text, At at) {
            s.policy.hugepages_on_top =
                parse_choice<bool>(text, {{"within-limit", false}, {"on-top", true}}, at);
        }},

    Key{{"headroom", "SIZE|PERCENT|auto",
         "report the offer, with this share for QEMU's own use; 0 reports all that is allowed"},
        [](Settings& s, Text text, At at) { s.policy.headroom = parse_headroom(text, at); }},
    Key{{"offer", nullptr, "report the offer, as the fleet does, unless headroom is 0"},
        [](Settings& s, Text text, At at) {
            if (parse_switch(text, at)) use_offer(s.policy);
        }},
    Key{{"vm-overhead", "SIZE", "what one VM takes beyond its guest, in place of the estimate"},
        [](Settings& s, Text text, At at) { s.policy.overhead.given = parse_share(text, at, one_mib * 64); }},
    Key{{"overcommit", nullptr,
         "let admit and the hook take guests that add up to more memory than there is"},
        [](Settings& s, Text text, At at) { s.overcommit = parse_switch(text, at); }},
    Key{{"interval", "SECONDS", "how long to sample CPU use (default 0.5)"},
        [](Settings& s, Text text, At at) { s.interval = parse_seconds(text, 10, at); }},
    Key{{"debug", nullptr, "trace what a shim, the hook or the timer decides, and why"},
        [](Settings& s, Text text, At at) { s.debug = parse_switch(text, at); }},
    Key{{"ignore", "NAME", "accept this finding; may be given several times", true},
        [](Settings& s, Text text, At at) { s.ignore = parse_finding_names(text, at); }},
};

// The commands in probe/ own these. A file may give them a default, which the fleet's reports never see.
constexpr std::array option_table{
    Key{{"format", "text|one|json|xml|prometheus|nagios"}},
    Key{{"cores", "mark|filter"}},
    Key{{"section", "system|monitor"}},
    Key{.spec = {"against", "FILE"}, .is_path = true},
    Key{.spec = {"starts", "DIR"}, .is_path = true},
    Key{.spec = {"hook", "FILE"}, .is_path = true},
    Key{{"names"}},
};

}  // namespace

std::span<const Key> policy_keys() {
    return policy_table;
}

const Key* find_key(std::string_view name) {
    for (const auto keys : {policy_keys(), std::span<const Key>(option_table)}) {
        for (const Key& key : keys) {
            if (key.spec.name == name) return &key;
        }
    }
    return nullptr;
}

std::string_view why_idle(const Key& key, SettingsRole role) {
    const auto is_among = [&](std::initializer_list<std::string_view> names) {
        return std::ranges::count(names, key.spec.name) != 0;
    };
    if (role == SettingsRole::host) {
        return is_among({"isolate", "headroom", "hugepages", "memory-limit"})
                   ? "OpenNebula gets the value in the fleet's settings, on the front-end"
                   : "";
    }
    if (is_among({"overcommit"}))
        return "only the hook reads it, in a host's own file. To overcommit, set a negative RESERVED_MEM in "
               "OpenNebula";
    if (is_among({"host"})) return "OpenNebula tells each host its name; write [host NAME] for a section";
    if (is_among({"offer"})) return "the fleet always reports the offer, unless headroom is 0";
    return key.set == nullptr ? "the fleet's reports do not read it" : "";
}

std::string_view successor_of(std::string_view key) {
    if (key == "state" || key == "hold") {
        return "a report from a script of your own can abort oned once the slice grows onto a reserved node. "
               "Use 'slicectl install', whose shims and timer hold that node until oned is ready";
    }
    return key == "part" ? "use 'slicectl install', whose shims merge the report with the stock probes' lines"
                         : "";
}

}  // namespace sliceprobe
