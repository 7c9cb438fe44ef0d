#include "parsers/openvswitch/masks.hpp"

#include "base/id_list.hpp"
#include "base/json.hpp"

namespace sliceprobe {
namespace {

using nlohmann::json;
using OtherConfig = std::map<std::string, std::string>;

// A transaction holds either the whole map or a difference. A difference removes a pair by repeating it.
void change_config(OtherConfig& config, const json& pairs, bool is_difference) {
    if (!is_difference) config.clear();
    for (const auto& pair : pairs) {
        const std::string key = pair.at(0);
        const std::string value = pair.at(1);
        if (key != "dpdk-init" && key != "dpdk-lcore-mask" && key != "pmd-cpu-mask" && key != "dpdk-extra")
            continue;
        if (const auto old = config.find(key); old != config.end() && old->second == value) {
            config.erase(old);
        } else {
            config[key] = value;
        }
    }
}

// The database is a log of transactions, each on a line below a header.
OtherConfig other_config_in(const File& database) {
    const auto one_table = [](int depth, json::parse_event_t event, const json& value) {
        return depth != 1 || event != json::parse_event_t::key || value == "Open_vSwitch" ||
               value == "_is_diff";
    };
    OtherConfig config;
    // A last line without its end is still being written.
    for (auto rest = std::string_view(database.text).substr(0, database.text.rfind('\n') + 1);
         !rest.empty();) {
        const auto line = take_until(rest, '\n');
        if (line.find("\"Open_vSwitch\":") == std::string_view::npos) continue;
        json record = parse_json({database.path, std::string(line)}, one_table);
        try {
            for (const auto& row : record["Open_vSwitch"]) {
                if (row.contains("other_config"))
                    change_config(config, row.at("other_config").at(1), record.value("_is_diff", false));
            }
        } catch (const json::exception& error) {
            throw Error(database.place(), reason_of(error));
        }
    }
    return config;
}

std::string masks_alone(const File& database) {
    json pairs = json::array();
    for (const auto& [key, value] : other_config_in(database)) pairs.push_back({key, value});
    json record;
    record["Open_vSwitch"]["row"]["other_config"] = {"map", pairs};
    return record.dump() + '\n';
}

CpuSet dpdk_mask(std::string_view text, const std::string& path) {
    const std::string digits = lower_case(trim(text));
    return kernel_mask({path, digits.starts_with("0x") ? digits.substr(2) : digits});
}

}  // namespace

std::vector<CpuDemand> read_dpdk_masks(const FileSource& source) {
    const auto database = source.read_redacted("/etc/openvswitch/conf.db", 64 * mebibyte, masks_alone);
    OtherConfig config = database ? other_config_in(*database) : OtherConfig{};
    const std::string init = lower_case(config["dpdk-init"]);
    if (init != "true" && init != "try") return {};
    std::vector<CpuDemand> demands;
    const auto add = [&](const char* setting, CpuSet cpus) {
        if (!cpus.empty()) demands.push_back({vswitch_unit, setting, std::move(cpus), true});
    };
    for (const char* name : {"pmd-cpu-mask", "dpdk-lcore-mask"})
        add(name, dpdk_mask(config[name], database->path));
    for (std::string_view rest = config["dpdk-extra"]; !rest.empty();) {
        const auto option = take_word(rest);
        if (option == "-c") add("dpdk-extra", dpdk_mask(take_word(rest), database->path));
        if (option == "-l")
            add("dpdk-extra", typed_list<CpuSet>(take_word(rest), database->place(0, "dpdk-extra")));
    }
    return demands;
}

}  // namespace sliceprobe
