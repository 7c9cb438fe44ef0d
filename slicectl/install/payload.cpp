#include <elf.h>

#include <cstring>
#include <filesystem>

#include "base/file.hpp"
#include "slicectl/install/work.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t program_limit = 512 * mebibyte;

std::string machine_of(const File& program) {
    Elf64_Ehdr header{};
    std::memcpy(&header, program.text.data(), std::min(sizeof header, program.text.size()));
    if (header.e_machine == EM_X86_64) return "x86_64";
    if (header.e_machine == EM_AARCH64) return "aarch64";
    throw Error(program.place(), "not a program for x86_64 or arm64");
}

}  // namespace

Payload Payload::read(std::string folder) {
    const auto self = std::filesystem::read_symlink("/proc/self/exe");
    const std::string bin = self.parent_path();
    for (const char* above : {"/../packaging", "/../../packaging", "/../lib/sliceprobe/packaging"}) {
        if (folder.empty() && is_folder(bin + above + "/opennebula")) folder = bin + above;
    }
    if (folder.empty())
        throw Error(
            "the installer's files are not beside this program; install the package sliceprobe, or pass "
            "--from");
    const auto text = [&](const char* name) {
        return read_named_file(folder + "/opennebula/" + name, mebibyte).text;
    };
    Payload payload{.slicectl = self,
                    .programs = {{"probe", text("launcher")}, {"report-early.rb", text("report-early.rb")}},
                    .shim = text("shim"),
                    .settings = text("sliceprobe.conf")};
    payload.folder = std::filesystem::canonical(folder);

    // The front-end's package has both architectures' probes beside its own slicectl.
    const std::string probes = is_folder(payload.folder + "/../bin") ? payload.folder + "/../bin" : bin;
    for (const char* name : {"/probe-aarch64", "/probe-x86_64", "/probe"}) {
        auto probe = std::string_view(name) == "/probe" ? read_named_file(probes + name, program_limit)
                                                        : read_if_present(probes + name, program_limit);
        if (!probe) continue;
        const std::string installed = "probe-" + machine_of(*probe);
        payload.programs[installed] = std::move(probe->text);
    }
    return payload;
}

}  // namespace sliceprobe
