// A loop on any back end: the steps of its body, once for each position of its sequences.
#pragma once

#include "../program/backend.hpp"

namespace etch::detail {

/// The entry for loops, which every back end has.
std::span<const Kernel> repeats();

}  // namespace etch::detail
