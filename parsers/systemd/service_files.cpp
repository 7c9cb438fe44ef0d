#include "parsers/systemd/service_files.hpp"

#include <fmt/format.h>

namespace sliceprobe {
namespace {

// `a@b.service` gives `a@.service`.
std::string template_of(const std::string& unit) {
    const auto at = unit.find('@');
    return at == std::string::npos ? unit : unit.substr(0, at) + "@.service";
}

// The most specific first: `a-b@c.service`, `a-b@.service`, `a-.service` and `service`.
std::vector<std::string> drop_in_owners(const std::string& unit) {
    std::vector<std::string> owners{unit, template_of(unit)};
    for (std::string prefix = unit.substr(0, unit.find('@')); prefix.find('-') != std::string::npos;) {
        prefix.resize(prefix.rfind('-'));
        owners.push_back(prefix + "-.service");
    }
    owners.emplace_back("service");
    return owners;
}

}  // namespace

ServiceFiles::ServiceFiles(const FileSource& source) : source_(source) {
    for (const char* folder : unit_folders) {
        for (const auto& name : source.list(folder, Entries::files)) {
            if (name.ends_with(".service")) units_.try_emplace(name, fmt::format("{}/{}", folder, name));
        }
        for (const auto& owner : source.list(folder, Entries::folders)) {
            if (!owner.ends_with("service.d")) continue;
            for (const auto& name : source.list(fmt::format("{}/{}", folder, owner), Entries::files)) {
                if (name.ends_with(".conf") && name != "zz-sliceprobe.conf")
                    drop_ins_[owner.substr(0, owner.size() - 2)].try_emplace(
                        name, fmt::format("{}/{}/{}", folder, owner, name));
            }
        }
    }
}

std::set<std::string> ServiceFiles::names() const {
    std::set<std::string> names;
    for (const auto& entry : units_) names.insert(entry.first);
    for (const auto& entry : drop_ins_) {
        if (units_.contains(template_of(entry.first))) names.insert(entry.first);
    }
    return names;
}

std::vector<std::string> ServiceFiles::paths_of(const std::string& unit) const {
    const auto main = units_.find(units_.contains(unit) ? unit : template_of(unit));
    if (main == units_.end() || source_.read_link(main->second) == "/dev/null") return {};
    std::map<std::string, std::string> by_name;
    for (const auto& owner : drop_in_owners(unit)) {
        if (const auto files = drop_ins_.find(owner); files != drop_ins_.end())
            by_name.insert(files->second.begin(), files->second.end());
    }
    std::vector<std::string> paths{main->second};
    for (const auto& entry : by_name) paths.push_back(entry.second);
    return paths;
}

std::vector<std::pair<std::string, std::string>> ServiceFiles::lines(
    const std::string& unit, const std::set<std::string_view>& keys) const {
    const auto wanted = [&](const File& file) {
        std::string text = "[Service]\n";
        for_each_unit_line(file, [&](const UnitLine& line) {
            if (line.section == "[Service]" && keys.contains(line.key))
                text += fmt::format("{}={}\n", line.key, line.value);
        });
        return text;
    };
    std::vector<std::pair<std::string, std::string>> lines;
    for (const auto& path : paths_of(unit)) {
        const File file = source_.read_redacted(path, FileSource::usual_limit, wanted).value_or(File{});
        for_each_unit_line({path, wanted(file)},
                           [&](const UnitLine& line) { lines.emplace_back(line.key, line.value); });
    }
    return lines;
}

void ServiceFiles::forget(const std::string& unit) const {
    for (const auto& path : paths_of(unit)) source_.forget(path);
    if (units_.contains(unit)) source_.forget(units_.at(unit));
}

}  // namespace sliceprobe
