#pragma once

#include "model/host/host.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// One figure of `/proc/meminfo` or of a node's `meminfo`, such as `MemTotal`.
std::optional<Bytes> find_meminfo(const File& file, std::string_view key);
Bytes require_meminfo(const File& file, std::string_view key);

/// The kernel's page size, from about the same memory counted once in bytes and once in pages. A recording
/// does not state it, and arm64 kernels have pages of 4, 16 or 64 KiB.
Bytes page_size_given(Bytes size, std::uint64_t pages);

/// The size of hugepages for a domain that names none.
Bytes read_default_page_size(const FileSource& source);

/// Fills `kernel` and `zfs_floor`. `host` must have its VMs.
void read_kernel_memory(const FileSource& source, const Host& host, Neighbourhood& found);

/// The memory of each node that the kernel must stay free to move, so that no device can pin it.
NodeBytes read_movable_memory(const FileSource& source, const Topology& topology);

}  // namespace sliceprobe
