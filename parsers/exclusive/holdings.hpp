#pragma once

#include "parsers/exclusive/claim.hpp"

namespace sliceprobe {

/// Who holds each of these standing claims, and what else may run on its cores, by the affinity of every
/// thread but the kernel's. With no claim it reads nothing. For a recording it must come before
/// `read_host_threads`, which drops the threads that are of no use.
std::vector<Holding> read_holdings(const FileSource& host, const std::vector<Claim>& claims);

}  // namespace sliceprobe
