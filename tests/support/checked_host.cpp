#include "support/checked_host.hpp"

#include <fmt/format.h>

#include "parsers/host.hpp"

namespace sliceprobe {

MadeUpHost sound() {
    auto host = MadeUpHost().cpuset("machine.slice", "1-3,5-7").cpuset("system.slice", "0,4");
    return host.slice("memory.max", "4294967296").cgroup("system.slice/memory.max", "1073741824");
}

Facts facts_of(const MadeUpHost& files, const Policy& policy, const std::string& slice) {
    const RecordingSource source = files.source();
    Facts facts = read_host_and_surroundings(source, slice, policy);
    facts.capacity = reconcile(facts.host, policy);
    return facts;
}

Findings checked(const MadeUpHost& files, const Policy& policy, const std::string& slice) {
    return check_host(facts_of(files, policy, slice));
}

std::string raised(const Findings& findings, std::string_view name) {
    std::string text;
    for (const auto& f : findings) {
        if (f.name == name)
            text += fmt::format("{}|{}|{}", name_of(f.severity), f.evidence, f.remedy.command());
    }
    return text;
}

std::string raised(const MadeUpHost& host, std::string_view name, const Policy& policy) {
    return raised(checked(host, policy), name);
}

}  // namespace sliceprobe
