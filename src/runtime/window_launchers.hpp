#pragma once

#include "launcher.hpp"

namespace etch::detail {

/// A node's window, with the sizes of the image that it slides over and of the one that it makes.
Window window_of(const Geometry& geometry, dsl::NodeId id);

}  // namespace etch::detail
