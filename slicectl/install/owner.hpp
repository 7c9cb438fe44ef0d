#pragma once

#include <functional>

#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// Does `work` with the rights of the user who can change the tree, so that root follows none of that
/// user's links. `work` gets the path by which that user reaches the tree. Returns an exit status.
int as_owner_of(const Remotes& remotes, const std::function<void(const Remotes&)>& work);

}  // namespace sliceprobe
