#include "base/digest.hpp"

#include <fmt/format.h>

#include <cstdint>

namespace sliceprobe {

std::string digest_of(std::string_view text) {
    std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
    for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return fmt::format("{:016x}", hash);
}

}  // namespace sliceprobe
