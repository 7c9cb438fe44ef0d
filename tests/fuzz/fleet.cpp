#include "model/fleet/fleet.hpp"
#include "model/oned/update.hpp"
#include "parsers/opennebula/notes.hpp"
#include "parsers/opennebula/onehost.hpp"
#include "probe/shim/call.hpp"
#include "slicectl/exec/claim.hpp"
#include "targets.hpp"

namespace sliceprobe {
namespace {

void fleets(const std::string& text) {
    if (text.starts_with("<VM_POOL")) {
        parse_vm_list({"vms", text});
    } else if (text.starts_with("<CLUSTER_POOL")) {
        parse_cluster_list({"clusters", text});
    } else {
        const Fleet fleet{.hosts = parse_host_list({"hosts", text}).hosts};
        for (const auto& host : fleet.hosts) {
            update_for(host);
            confirmation_for(host);
        }
        expect(host_statuses(fleet).size() == fleet.hosts.size());
    }
}

// The short files that our own programs leave for each other, and the stock probes' lines.
void notes(const std::string& text) {
    const HostRecord record = parse_note<HostRecord>(text).value_or(HostRecord{});
    expect(parse_note<HostRecord>(note_text(record)) == record);
    parse_note<Token>(text);
    expect(without_replaced_lines(text).size() <= text.size() + 1);
    parse_claim({1, 1}, {"claim", text});
}

const FuzzTarget fleets_target("fleets", fleets);
const FuzzTarget notes_target("notes", notes);

}  // namespace
}  // namespace sliceprobe
