#include "model/host/guest.hpp"

namespace sliceprobe {

std::vector<MemoryPart> resident_parts(const DeclaredMemory& declared) {
    using Kind = DeclaredMemory::Kind;
    // Hugepages are taken at the start, and a balloon gives none back.
    Bytes ram;
    Bytes yielding;
    for (const auto& region : declared.regions) {
        if (region.kind != Kind::ram) continue;
        ram += region.part.size;
        if (!region.part.page_size) yielding += region.part.size;
    }
    const Bytes kept = yielding - (ram - declared.balloon.value_or(ram));

    std::vector<MemoryPart> parts;
    for (auto [part, kind, plugged] : declared.regions) {
        if (kind == Kind::virtio_mem) part.size = std::min(part.size, plugged);
        if (kind == Kind::ram && !part.page_size && kept < yielding)
            part.size = {scaled(part.size.count, kept.count, yielding.count)};
        if (kind != Kind::not_ram && part.size > Bytes{}) parts.push_back(std::move(part));
    }
    return parts;
}

Bytes size_of(const std::vector<MemoryPart>& parts) {
    Bytes size;
    for (const auto& part : parts) size += part.size;
    return size;
}

}  // namespace sliceprobe
