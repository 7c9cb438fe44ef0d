#include "probe/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/command_line.hpp"
#include "base/id_list.hpp"
#include "parsers/settings/dialect.hpp"

namespace sliceprobe {
namespace {

using Text = const std::string&;
using At = const Place&;

/// An option, which is also a key of the settings file.
struct Key {
    OptionSpec spec;
    void (*set)(Options&, Text, At);
    bool is_path = false;
};

template <class Enum>
Enum choice(Text text, const std::vector<std::string_view>& names, At at) {
    return static_cast<Enum>(parse_choice(text, names, at));
}

void set_slice(Options& options, Text text, At at) {
    CgroupPath::from_name(text, at);
    options.slice = text;
}

void set_root(Options& options, Text text, At at) {
    if (text.empty()) throw Error(at, text, "needs a path; the live host is /");
    options.root = text;
}

constexpr std::array keys{
    Key{{"slice", "NAME", "the VMs' slice or cgroup path (default machine.slice)"}, set_slice},
    Key{{"root", "PATH", "read a folder or a recording instead of this host"}, set_root, true},
    Key{{"config", "FILE", "a settings file; the command line overrides it"}, nullptr},
    Key{{"host", "NAME", "selects the [host NAME] sections of the settings"},
        [](Options& o, Text text, At) { o.host = text; }},
    Key{{"cores", "HOW", "mark (default) or filter CPUs that are not pinnable"},
        [](Options& o, Text text, At at) {
            o.policy.filter_cores = choice<bool>(text, {"mark", "filter"}, at);
        }},
    Key{{"isolate", "LIST", "more CPUs to keep from pinning, such as 2,22-23"},
        [](Options& o, Text text, At at) { o.policy.isolate = typed_list<CpuSet>(text, at); }},
    Key{{"memory-limit", "WHICH", "max (default), or high to honour memory.high too"},
        [](Options& o, Text text, At at) {
            o.policy.honour_high = choice<bool>(text, {"max", "high"}, at);
        }},
    Key{{"hugepages", "HOW", "within-limit (default), or on-top of it"},
        [](Options& o, Text text, At at) {
            o.policy.hugepages_on_top = choice<bool>(text, {"within-limit", "on-top"}, at);
        }},
    Key{{"section", "NAME", "system (default) or monitor"},
        [](Options& o, Text text, At at) {
            o.section = choice<Section>(text, {"system", "monitor"}, at);
        }},
    Key{{"format", "NAME", "one (default), json, xml or prometheus"},
        [](Options& o, Text text, At at) {
            o.format = choice<Format>(text, {"one", "json", "xml", "prometheus"}, at);
        }},
    Key{{"part", "NAME",
         "of the system section: all (default), first (host attributes, cores) or last (memory)"},
        [](Options& o, Text text, At at) {
            o.part = choice<Part>(text, {"all", "first", "last"}, at);
        }},
    Key{{"interval", "SECONDS", "how long to sample CPU use (default 0.5)"},
        [](Options& o, Text text, At at) { o.interval = parse_seconds(text, 10, at); }},
    Key{{"state", "FILE",
         "remember wholly reserved nodes here, to hold back their memory when the slice grows"},
        [](Options& o, Text text, At) { o.state = text; },
        true},
    Key{{"hold", "SECONDS", "how long to hold it back (default 900)"},
        [](Options& o, Text text, At at) {
            o.hold = std::chrono::seconds(parse_unsigned(text, at, 86'400));
        }},
    Key{{"against", "FILE", "for check: 'onehost show -x' of this host, or -"},
        [](Options& o, Text text, At) { o.against = text; },
        true},
};

std::vector<OptionSpec> specs() {
    std::vector<OptionSpec> all;
    std::ranges::transform(keys, std::back_inserter(all), &Key::spec);
    return all;
}

void apply_setting(Options& options, const Setting& setting, const File& file) {
    const Place place = file.place(setting.line, setting.key);
    const auto* key = std::ranges::find_if(keys, [&](const Key& k) { return k.spec.name == setting.key; });
    if (key == keys.end()) throw Error(place, "unknown key; the keys are the long options of --help");
    if (key->set == nullptr) throw Error(place, "one settings file cannot name another");
    // The runner's working folder means nothing to an administrator.
    const bool relative =
        key->is_path && !setting.value.empty() && !setting.value.starts_with('/') && setting.value != "-";
    key->set(options,
             relative ? file.path.substr(0, file.path.rfind('/') + 1) + setting.value : setting.value, place);
}

// A mistake is refused on every host, so that it shows on the first one tried.
void apply_settings(Options& options, const File& file, const std::optional<std::string>& host) {
    for (const auto& setting : parse_settings(file)) {
        Options other_hosts;
        apply_setting(setting.applies_to(host.value_or(options.host)) ? options : other_hosts, setting, file);
    }
}

Command command_of(const CommandLine& line) {
    if (line.has("help")) return Command::help;
    if (line.has("version")) return Command::version;
    line.refuse_words_after(1);
    if (line.words().empty()) return Command::report;
    return static_cast<Command>(
        1 + parse_choice(line.words().front(), {"explain", "check", "record"}, {"command"}));
}

// Settings serve every command, but an option typed for the wrong one is a mistake.
void refuse_misplaced(const CommandLine& line, const Options& options) {
    const auto only_if = [&](const char* name, bool fits, const char* where) {
        if (line.has(name) && !fits)
            throw Error(fmt::format("--{} {} is for {}", name, line.values(name).front(), where));
    };
    const bool report = options.command == Command::report;
    const bool check = options.command == Command::check;
    const bool json = options.format == Format::json;
    const bool one = options.format == Format::one;
    only_if("against", check, "'probe check'");
    only_if("section", report, "the report");
    only_if("format", report || (check && one) || (json && options.command != Command::explain),
            json ? "the report and 'probe check'" : "the report");
    only_if("part", report && (options.part == Part::all || (one && options.section == Section::system)),
            "the system section in the format 'one'");
}

}  // namespace

Options parse_options(const std::vector<std::string>& arguments) {
    const CommandLine line(arguments, specs());
    Options options;
    options.command = command_of(line);
    if (options.command == Command::help || options.command == Command::version) return options;
    if (const auto path = line.value("config"))
        apply_settings(options, read_named_file(*path, mebibyte), line.value("host"));
    for (const auto& key : keys) {
        const auto value = line.value(key.spec.name);
        if (value && key.set != nullptr) key.set(options, *value, {fmt::format("--{}", key.spec.name)});
    }
    refuse_misplaced(line, options);
    return options;
}

std::string help_text() {
    return fmt::format(R"(Reports to OpenNebula exactly what VMs may use in a cgroup slice.

Usage:
  probe [OPTIONS]           print the report
  probe explain [OPTIONS]   show the host and the arithmetic of each total
  probe check [OPTIONS]     find partitioning mistakes
  probe record [OPTIONS]    print a recording of the host, for --root

{}
Examples:
  probe --slice machine.slice
  probe --section monitor --format prometheus
  onehost show -x kvm1 | ssh kvm1 probe check --against -
  probe record > kvm1.json && probe explain --root kvm1.json

Exit status: 0 fine, 1 check found a warning or worse, 2 trouble.
)",
                       describe_options(specs()));
}

}  // namespace sliceprobe
