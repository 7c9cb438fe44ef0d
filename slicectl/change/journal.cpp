#include "slicectl/change/journal.hpp"

#include <fmt/format.h>

#include "base/id_list.hpp"
#include "base/json.hpp"
#include "base/quoting.hpp"
#include "model/host/applied.hpp"

namespace sliceprobe {
namespace {

using nlohmann::json;

constexpr std::string_view journal_format = "sliceprobe-journal";
constexpr unsigned journal_version = 1;
constexpr std::array mask_names{std::pair{Mask::workqueues, "workqueues"},
                                std::pair{Mask::new_interrupts, "new_interrupts"}};

json lasting_part(const Journal& journal) {
    json part = json::object();
    if (journal.unfinished) part["unfinished"] = true;
    for (const auto& entry : journal.earlier.folders) part["made_folders"].push_back(entry.first);
    for (const auto& [path, content] : journal.earlier.files)
        part["files"][path] = content ? json{{"text", content->text}, {"mode", content->mode}} : json();
    for (const auto& [path, mode] : journal.earlier.modes) part["modes"][path] = mode;
    for (const auto& [name, slice] : journal.earlier.slices) {
        part["slices"][name] = {
            {"running", slice.running},
            {"cpus", slice.cpus.ranges()},
            {"mems", slice.mems.ranges()},
            {"memory_max_bytes", slice.memory_max ? json(slice.memory_max->count) : json()}};
    }
    return part;
}

json part_until_boot(const Journal& journal) {
    json part = json::object();
    for (const auto& [pool, pages] : journal.earlier.pools)
        part["pools"].push_back({{"node", pool.node}, {"size_kib", pool.page_size.kib()}, {"pages", pages}});
    for (const auto& [number, cpus] : journal.earlier.interrupts)
        part["interrupts"][std::to_string(number)] = cpus.ranges();
    for (const auto& [mask, name] : mask_names) {
        if (journal.earlier.masks.contains(mask))
            part["masks"][name] = journal.earlier.masks.at(mask).ranges();
    }
    for (const auto& [thread, cpus] : journal.earlier.kernel_threads)
        part["kernel_threads"][fmt::format("{} {}", thread.id, printable(thread.name))] = cpus.ranges();
    if (!journal.immovable.empty()) part["immovable"] = journal.immovable;
    for (const auto& [id, cpus] : journal.pins) {
        part["pins"].push_back({{"process", id.process},
                                {"thread", id.thread},
                                {"started", id.started},
                                {"cpus", cpus.ranges()}});
    }
    return part;
}

class JournalReader {
public:
    explicit JournalReader(File file) : file_(std::move(file)), document_(parse_json(file_)) {}

    void add_to(Journal& journal) const {
        if (document_.at("format") != journal_format) throw Error(file_.place(), "not a journal of slicectl");
        if (number(document_.at("version")) > journal_version)
            throw LaterJournal(file_.place(), "was written by a newer slicectl; use that release");
        State& earlier = journal.earlier;
        journal.unfinished = journal.unfinished || document_.value("unfinished", false);
        for (const auto& folder : part("made_folders")) journal.adopt_folder(path(folder));
        for (const auto& [name, content] : part("files").items()) {
            auto& file = earlier.files[path(name)];
            if (!content.is_null()) file = Content{content.at("text"), mode(content.at("mode"))};
        }
        for (const auto& [name, value] : part("modes").items()) earlier.modes[path(name)] = mode(value);
        for (const auto& [name, value] : part("slices").items()) earlier.slices[name] = slice(name, value);
        for (const auto& pool : part("pools")) {
            earlier.pools[{number(pool.at("node")), Bytes::from_kib(number(pool.at("size_kib")))}] =
                number(pool.at("pages"));
        }
        for (const auto& [name, cpus] : part("interrupts").items())
            earlier.interrupts[static_cast<unsigned>(parse_unsigned(name, file_.place(), UINT32_MAX))] =
                ids<CpuSet>(cpus);
        for (const auto& [mask, name] : mask_names) {
            if (part("masks").contains(name)) earlier.masks[mask] = ids<CpuSet>(part("masks").at(name));
        }
        for (const auto& [id_and_name, cpus] : part("kernel_threads").items()) {
            std::string_view name = id_and_name;
            const auto id = static_cast<int>(parse_unsigned(take_until(name, ' '), file_.place(), INT32_MAX));
            earlier.kernel_threads[{id, std::string(name)}] = ids<CpuSet>(cpus);
        }
        for (const auto& interrupt : part("immovable")) journal.immovable.insert(number(interrupt));
        for (const auto& pin : part("pins")) {
            journal.pins[{static_cast<int>(number(pin.at("process"), INT32_MAX)),
                          static_cast<int>(number(pin.at("thread"), INT32_MAX)),
                          parse_unsigned(pin.at("started").dump(), file_.place())}] =
                ids<CpuSet>(pin.at("cpus"));
        }
    }

private:
    const json& part(const char* name) const {
        static const json none;
        return document_.contains(name) ? document_.at(name) : none;
    }
    unsigned number(const json& value, std::uint64_t most = UINT32_MAX) const {
        return static_cast<unsigned>(parse_unsigned(value.dump(), file_.place(), most));
    }
    unsigned mode(const json& value) const { return number(value, 07777); }
    template <class Set>
    Set ids(const json& value) const {
        return kernel_list<Set>({file_.path, value});
    }
    std::string path(const std::string& text) const {
        if (!text.starts_with('/') || (text + '/').find("/../") != std::string::npos)
            throw Error(file_.place(), text, "not a path below the root");
        return text;
    }
    SliceState slice(const std::string& name, const json& value) const {
        if (!is_top_unit(name)) throw Error(file_.place(), name, "not a slice directly below the root");
        SliceState read{value.at("running"), ids<CpuSet>(value.at("cpus")), ids<NodeSet>(value.at("mems"))};
        if (const json& limit = value.at("memory_max_bytes"); !limit.is_null())
            read.memory_max = Bytes{parse_unsigned(limit.dump(), file_.place())};
        return read;
    }

    File file_;
    json document_;
};

void make_folders_to(Machine& machine, const std::string& path) {
    for (const auto& entry : with_folders({.files = {{path, Content{}}}}).folders) {
        if (!machine.source().has_folder(entry.first)) machine.make_folder(entry.first);
    }
}

void write_part(Machine& machine, const std::string& path, json part) {
    if (part.empty()) {
        if (machine.mode(path)) machine.remove_file(path);
        if (machine.mode(folder_of(path))) machine.remove_folder(folder_of(path));
        return;
    }
    part["format"] = journal_format;
    part["version"] = journal_version;
    const Content content{part.dump(1) + '\n'};
    if (machine.file(path) == content) return;
    make_folders_to(machine, path);
    machine.put_file(path, content);
}

}  // namespace

Journal read_journal(const Machine& machine, const JournalPlace& place) {
    Journal journal;
    for (const auto& path : {place.lasting, place.until_boot}) {
        const auto content = path.empty() ? std::nullopt : machine.file(path);
        if (!content) continue;
        try {
            JournalReader({machine.root() + path, content->text}).add_to(journal);
        } catch (const json::exception& error) {
            throw Error({machine.root() + path}, fmt::format("a damaged journal: {}", reason_of(error)));
        }
    }
    return journal;
}

// The lasting part holds the mark of an unfinished run. So it is written first when a run begins, and last
// when the run ends.
void write_journal(Machine& machine, const JournalPlace& place, const Journal& journal) {
    if (journal.unfinished) write_part(machine, place.lasting, lasting_part(journal));
    if (!place.until_boot.empty()) write_part(machine, place.until_boot, part_until_boot(journal));
    write_part(machine, place.lasting, lasting_part(journal));
    for (const auto& path : place.replaces) {
        if (machine.mode(path)) machine.remove_file(path);
    }
}

}  // namespace sliceprobe
