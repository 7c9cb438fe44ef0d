#include "output/units.hpp"
#include "parsers/kernel/hardware.hpp"
#include "parsers/partition/applied.hpp"
#include "parsers/partition/layout.hpp"
#include "support/made_up_host.hpp"
#include "targets.hpp"

#include "model/partition/plan.hpp"
#include "slicectl/partition/division.hpp"

namespace sliceprobe {
namespace {

void layouts(const std::string& text) {
    static const RecordingSource source = MadeUpHost({2, 8, 2, gib * 64}).source();
    static const Facts facts = read_partition_facts(source, {});
    static const Hardware hardware = read_hardware(source, facts.host.topology);
    const Plan plan = make_plan(parse_layout({"layout", text}), facts, hardware);
    expect(!plan.vms().cpus.empty() && (plan.vms().cpus & plan.system().cpus).empty());
    expect(plan.vms().memory_max <= facts.host.topology.memory);
}

void applied(const std::string& text) {
    const std::string written = as_json(parse_applied({"applied", text}));
    expect(as_json(parse_applied({"again", written})) == written);
}

const FuzzTarget layouts_target("layouts", layouts);
const FuzzTarget applied_target("applied", applied);

}  // namespace
}  // namespace sliceprobe
