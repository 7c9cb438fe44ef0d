#include "model/capacity/admission.hpp"
#include "parsers/libvirt/domain.hpp"
#include "parsers/libvirt/names.hpp"
#include "parsers/libvirt/qemu_command.hpp"
#include "support/made_up_host.hpp"
#include "targets.hpp"

namespace sliceprobe {
namespace {

void domains(const std::string& text) {
    static const AdmissionFacts facts{
        .host = MadeUpHost().slice("memory.max", "1073741824").hugepages(0, mib * 2, 8, 8).read(),
        .default_page_size = mib * 2};
    const Domain domain = parse_domain({"domain", text});
    expect(refusal(domain, facts) || size_of(domain.memory) <= gib + mib * 16);
}

void qemu(const std::string& text) {
    const QemuCommand command = parse_qemu_command(text);
    const QemuCommand again = parse_qemu_command(command.text());
    expect(again.vcpus == command.vcpus && again.parts == command.parts);
    vm_of_folder(text);
}

const FuzzTarget domains_target("domains", domains);
const FuzzTarget qemu_target("qemu", qemu);

}  // namespace
}  // namespace sliceprobe
