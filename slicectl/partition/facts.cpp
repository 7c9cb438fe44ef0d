#include "slicectl/partition/facts.hpp"

#include "output/units.hpp"
#include "parsers/cgroup/tree.hpp"
#include "parsers/host.hpp"
#include "parsers/partition/layout.hpp"

namespace sliceprobe {

bool asks_for_json(const CommandLine& line) {
    return parse_choice<bool>(line.value("format").value_or("text"), {{"text", false}, {"json", true}},
                              {"--format"});
}

Facts read_partition_facts(const FileSource& source, const Policy& policy) {
    bool has_cgroups = false;
    source.settle([&] { has_cgroups = !read_cgroup_tree(source).all().empty(); });
    Facts facts =
        read_host_and_surroundings(source, std::string(has_cgroups ? default_vm_slice : "/"), policy);
    facts.host.slice.name = default_vm_slice;
    facts.host.slice.path = CgroupPath::from_name(default_vm_slice, {});
    use_offer(facts.policy);
    facts.capacity = reconcile(facts.host, facts.policy);
    return facts;
}

std::optional<Layout> find_layout(const CommandLine& line, const FileSource& source) {
    if (const auto path = line.value("layout"))
        return parse_layout(read_named_file(*path, layout_size_limit));
    for (const char* path : {default_layout_file, applied_layout_file}) {
        if (const auto file = source.read(path))
            return parse_layout({source.prefix() + file->path, file->text});
    }
    return std::nullopt;
}

}  // namespace sliceprobe
