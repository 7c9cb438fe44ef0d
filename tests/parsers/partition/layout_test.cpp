#include "parsers/partition/layout.hpp"

#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

TEST_CASE("a layout as people type it") {
    const Layout layout = parse_layout(
        {"l",
         "\ufeffKernel_Memory = 5%\r\ninterrupts=Leave\r\n\r\n[ Storage.Slice ] ; disks\r\nCORES = 4\r\n"
         "near = bond0 nvme0n1,node1\r\nmemory = \u201c24 GiB\u201d\r\nhugepages = 4\u00d71G, 512 x 2 "
         "MB\r\nservices = a@.service b\r\n"});
    CHECK(layout.kernel_memory->of(gib * 20) == gib);
    CHECK_FALSE(layout.steers_interrupts);
    const SliceNeeds& slice = layout.slices.at(0);
    CHECK((slice.name == "storage.slice" && slice.cores == 4 && slice.memory->of({}) == gib * 24));
    CHECK(slice.near == std::vector<std::string>{"bond0", "nvme0n1", "node1"});
    CHECK(slice.hugepages == std::map<Bytes, std::uint64_t>{{mib * 2, 512}, {gib, 4}});
    CHECK(slice.services == std::vector<std::string>{"a@.service", "b.service"});
}

TEST_CASE("a mistake in a layout names the line and the cause") {
    for (const auto& [text, cause] : std::initializer_list<std::pair<std::string, std::string>>{
             {"[storage]", "l:1: 'storage': a section must name a slice"},
             {"[a-b.slice]", "dash"},
             {"[../a.slice]", "letters"},
             {"[cpu.slice]", "kernel uses"},
             {"[a.slice", "between [ and ]"},
             {"[a.slice]\n[A.slice]", "second section"},
             {"cores = 2", "l:1: cores: unknown key"},
             {"[a.slice]\ncore = 2", "l:2: core: unknown key"},
             {"[a.slice]\ncores = 2\ncpus = 3", "not both"},
             {"[a.slice]\ncores = 0", "at least 1"},
             {"[a.slice]\nnear = a\nnear = b", "set twice"},
             {"[a.slice]\nmemory = 8", "needs a unit"},
             {"[a.slice]\nmemory = 0", "too little"},
             {"[a.slice]\ncpus = 00000000,00000030", "bit mask"},
             {"[a.slice]\nhugepages = 4", "such as 4 x 1G"},
             {"[a.slice]\nhugepages = 1G x 4", "such as 4 x 1G"},
             {"[a.slice]\nhugepages = 1 x 1G, 2 x 1G", "such as 4 x 1G"},
             {"[a.slice]\nservices = ../x.service", "not a service"},
             {"[a.slice]\nservices = x\n[b.slice]\nservices = x", "listed twice"},
             {"[machine.slice]\ncores = 2", "all the cores that are left"},
             {"[a.slice]\nkernel-memory = 1G", "above the first section"}}) {
        const File file{"l", text};
        CHECK_REFUSED(parse_layout(file), cause);
    }
}
