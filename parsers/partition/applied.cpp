#include "parsers/partition/applied.hpp"

#include <fmt/format.h>

#include "base/id_list.hpp"
#include "base/json.hpp"

namespace sliceprobe {
namespace {

using nlohmann::json;

// Each entry can name every CPU, so their number bounds the memory that a record takes.
constexpr std::size_t most_applied_entries = 256;

class RecordReader {
public:
    explicit RecordReader(const File& file) : file_(file) {}

    Applied record(const json& document) const {
        if (number(document, "version", UINT32_MAX) > Applied::version) {
            throw Error(file_.place(), "was written by a newer slicectl; upgrade this program");
        }
        Applied applied{.steers_interrupts = document.at("steers_interrupts").get<bool>(),
                        .online = ids<CpuSet>(document, "online"),
                        .memory = {number(document, "memory_bytes", beyond_any_memory.count)},
                        .host_pages = pages(document, "found_pages")};
        for (const auto& slice : list(document, "slices", most_applied_entries)) {
            applied.slices.push_back(portion(slice));
        }
        for (const auto& device : list(document, "devices", 16 * most_applied_entries)) {
            applied.devices.push_back({device.at("name").get<std::string>(), ids<NodeSet>(device, "nodes")});
        }
        if (document.contains("kernel_memory_bytes"))
            applied.kernel_memory = Bytes{number(document, "kernel_memory_bytes", beyond_any_memory.count)};
        if (!document.contains("memory_shares")) return applied;
        for (const auto& entry : list(document, "memory_shares", 16 * most_applied_entries)) {
            applied.memory_shares[entry.at("name").get<std::string>()] = {
                number(entry, "bytes", beyond_any_memory.count)};
        }
        return applied;
    }

private:
    std::uint64_t number(const json& object, const char* key, std::uint64_t most) const {
        return parse_unsigned(object.at(key).dump(), file_.place(0, key), most);
    }

    const json& list(const json& object, const char* key, std::size_t most = SIZE_MAX) const {
        const json& value = object.at(key);
        if (!value.is_array()) throw Error(file_.place(0, key), "must be a list");
        if (value.size() > most) {
            throw Error(file_.place(0, key), fmt::format("above the limit of {} entries", most));
        }
        return value;
    }

    template <class Set>
    Set ids(const json& object, const char* key) const {
        const auto text = object.at(key).get<std::string>();
        return Set(parse_ids(text, ListStyle::kernel, Set::max_id, file_.place(0, key)));
    }

    std::vector<NodePages> pages(const json& object, const char* key) const {
        std::vector<NodePages> all;
        for (const auto& entry : list(object, key)) {
            all.push_back({static_cast<unsigned>(number(entry, "node", NodeSet::max_id)),
                           Bytes::from_kib(number(entry, "size_kib", beyond_any_memory.kib())),
                           number(entry, "pages", UINT32_MAX)});
        }
        return all;
    }

    Portion portion(const json& slice) const {
        Portion read{.name = slice.at("name").get<std::string>(),
                     .cpus = ids<CpuSet>(slice, "cpus"),
                     .mems = ids<NodeSet>(slice, "mems"),
                     .hugepages = pages(slice, "hugepages"),
                     .services = list(slice, "services").get<std::vector<std::string>>()};
        if (!is_top_unit(read.name)) {
            throw Error(file_.place(0, "name"), read.name, "not a slice directly below the root");
        }
        if (!slice.at("memory_max_bytes").is_null()) {
            read.memory_max = Bytes{number(slice, "memory_max_bytes", beyond_any_memory.count)};
        }
        return read;
    }

    const File& file_;
};

}  // namespace

Applied parse_applied(const File& file) {
    const json document = parse_json(file);
    try {
        if (document.at("format") == Applied::format) return RecordReader(file).record(document);
    } catch (const json::exception& error) {
        throw Error(file.place(), fmt::format("a damaged record of 'slicectl apply': {}", reason_of(error)));
    }
    throw Error(file.place(), "not a record of 'slicectl apply'");
}

std::optional<Applied> read_applied(const FileSource& source) {
    const auto file = source.read(std::string(Applied::file));
    if (!file) return std::nullopt;
    return parse_applied(*file);
}

}  // namespace sliceprobe
