#include <fmt/format.h>
#include <sys/stat.h>

#include "slicectl/change/kernel_files.hpp"
#include "slicectl/install/work.hpp"

namespace sliceprobe {
namespace {

constexpr std::array shim_paths{"host/system/00-sliceprobe.sh", "host/monitor/00-sliceprobe.sh",
                                "vm/status/00-sliceprobe.sh"};
constexpr unsigned execute_bits = 0111;

/// A file in our own folder.
std::string ours(std::string_view name) {
    return (Remotes{}.ours() + '/').append(name);
}

JournalPlace tree_journal_place() {
    return {.lasting = ours("journal.json"), .replaces = {ours("folders")}};
}

std::string text_of(const Machine& tree, const std::string& path) {
    return tree.file(path).value_or(Content{}).text;
}

std::vector<std::string> in_probe_folders(const Machine& tree, std::span<const char* const> names) {
    std::vector<std::string> paths;
    for (const char* driver : Remotes::drivers) {
        const auto folder = fmt::format("/im/{}-probes.d", driver);
        if (!tree.source().has_folder(folder)) continue;
        for (const char* name : names) paths.push_back(folder + '/' + name);
    }
    return paths;
}

// Release 1.1 had no journal. It listed the folders that it made, and the modes in the file that the shims
// read.
Journal stored_journal(const Machine& tree) {
    Journal journal = read_journal(tree, tree_journal_place());
    for (const auto& folder : typed_words(text_of(tree, ours("folders")))) journal.adopt_folder('/' + folder);
    const std::string modes = text_of(tree, ours("modes"));
    for (std::string_view rest = modes; !rest.empty();) {
        auto line = take_line(rest);
        const std::string mode(take_word(line));
        if (!trim(line).empty())
            journal.earlier.modes.try_emplace('/' + std::string(trim(line)),
                                              std::strtoul(mode.c_str(), nullptr, 8) & ALLPERMS);
    }
    return journal;
}

// Whatever lies at our paths is ours. A stock probe that is executable again has come with an upgrade of
// OpenNebula, and the mode that it has now is its own.
Journal with_our_paths(Journal journal, const Machine& tree) {
    for (const auto& path : in_probe_folders(tree, shim_paths)) {
        if (tree.mode(path)) journal.adopt(path);
    }
    for (const auto& name : tree.source().list(Remotes{}.ours(), Entries::files)) {
        if (name.starts_with("probe") || name == "report-early.rb" || name == "modes" || name == "hosts" ||
            name == "leaving")
            journal.adopt(ours(name));
    }
    for (auto& [path, mode] : journal.earlier.modes) {
        if (const auto now = tree.mode(path); now && (*now & execute_bits) != 0) mode = *now;
    }
    return journal;
}

void adopt_all_below(const std::string& top, const Machine& tree, Journal& journal) {
    for (std::vector<std::string> waiting{top}; !waiting.empty();) {
        const std::string folder = std::move(waiting.back());
        waiting.pop_back();
        if (!tree.source().has_folder(folder) || tree.source().read_link(folder)) continue;
        journal.adopt_folder(folder);
        for (const auto& name : tree.source().list(folder, Entries::files))
            journal.adopt((folder + '/').append(name));
        for (const auto& name : tree.source().list(folder, Entries::folders))
            waiting.push_back((folder + '/').append(name));
    }
}

// The settings come first, since they must hold any hand-kept ISOLCPUS before a probe reports. The shims need
// all the other files, so they are added last and removed first.
void order_around_shims(Changes& changes) {
    std::ranges::stable_sort(changes, {}, [](const Change& change) {
        const auto* file = std::get_if<FileChange>(&change);
        if (file == nullptr) return 0;
        if (file->path.ends_with("/00-sliceprobe.sh")) return file->after ? 1 : -1;
        return file->path == Remotes{}.settings() && file->after ? -2 : 0;
    });
    changes = in_order(std::move(changes));
}

}  // namespace

Work work_to_install(const Machine& tree, const Payload& payload, const std::string& settings,
                     const Canary& canary) {
    const auto stock = in_probe_folders(tree, Remotes::replaced_probes);
    if (stock.empty())
        throw Error({tree.root() + "/im"}, "has no kvm-probes.d, qemu-probes.d or lxc-probes.d");
    const Journal stored = stored_journal(tree);
    Journal journal = with_our_paths(stored, tree);

    // A shim runs the stock probes whether or not they are executable.
    State wanted;
    std::string modes;
    for (const auto& path : stock) {
        const auto mode = tree.mode(path);
        if (!mode) continue;
        wanted.modes[path] = *mode & ~execute_bits;
        modes += fmt::format("{:04o} {}\n", journal.earlier.modes.try_emplace(path, *mode).first->second,
                             path.substr(1));
    }
    wanted.files[ours("modes")] = {modes};
    for (const auto& path : in_probe_folders(tree, shim_paths)) wanted.files[path] = {payload.shim, 0755};
    for (const auto& [name, text] : payload.programs) wanted.files[ours(name)] = {text, 0755};
    if (const auto text = canary.text()) wanted.files[Remotes{}.canary()] = {*text};

    // The settings may be a link into configuration management. An uninstall never undoes an edit of them.
    const std::string file = Remotes{}.settings();
    wanted.files[file] = {settings, tree.mode(file).value_or(0644), true};
    Work work = work_towards(wanted, read_state(tree, completed(wanted, journal.earlier)), journal,
                             tree_journal_place());
    work.before = stored;
    for (Journal* each : {&work.during, &work.after}) each->earlier.files.erase(file);
    order_around_shims(work.changes);
    return work;
}

Work work_to_uninstall(const Machine& tree, const Payload& payload) {
    const JournalPlace place = tree_journal_place();
    const Journal stored = stored_journal(tree);
    Journal journal = with_our_paths(stored, tree);
    adopt_all_below(Remotes{}.ours(), tree, journal);
    journal.earlier.files.erase(place.lasting);
    if (text_of(tree, Remotes{}.settings()) == payload.settings) journal.adopt(Remotes{}.settings());
    Work work = work_towards({}, read_state(tree, journal.earlier), journal, place);
    work.before = stored;
    order_around_shims(work.changes);
    return work;
}

bool has_shims(const Machine& tree) {
    return std::ranges::any_of(in_probe_folders(tree, shim_paths),
                               [&](const std::string& path) { return tree.mode(path).has_value(); });
}

}  // namespace sliceprobe
