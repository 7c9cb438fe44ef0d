#pragma once

#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "base/id_set.hpp"

namespace sliceprobe {

/// Some of a guest's memory that has one backing and one binding.
struct MemoryPart {
    Bytes size;
    std::optional<Bytes> page_size = {};  ///< Set for hugepages. Zero stands for the host's default size.
    NodeSet nodes = {};                   ///< Empty where the kernel may choose.

    bool operator==(const MemoryPart&) const = default;
};

/// A guest's memory as libvirt's XML or QEMU's command line declares it.
struct DeclaredMemory {
    enum class Kind {
        ram,           ///< Memory at boot, and DIMMs. A balloon takes from these.
        virtio_mem,    ///< Only the part that is plugged in can be touched.
        private_file,  ///< An NVDIMM whose writes are copied into memory.
        not_ram,       ///< A shared file, which the kernel writes back, or an SGX enclave.
    };
    struct Region {
        MemoryPart part;
        Kind kind = Kind::ram;
        Bytes plugged = {};
    };

    std::vector<Region> regions;
    /// What a balloon leaves the guest. None without a balloon, or where QEMU keeps all its memory anyway.
    std::optional<Bytes> balloon;
};

/// The guest's size: what QEMU can make resident.
std::vector<MemoryPart> resident_parts(const DeclaredMemory& declared);

Bytes size_of(const std::vector<MemoryPart>& parts);

}  // namespace sliceprobe
