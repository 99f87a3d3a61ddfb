#pragma once

#include <etch/kernels/host/loop.hpp>

#include "launcher.hpp"

namespace etch::detail {

/// The loop of a fused group or a copy, not yet planned.
host::Loop make_loop(const Work& work, const host::TileKernel* const* kernels);

/// Plans that loop: to run alone, or in blocks as the epilogue of `product`.
void plan_loop(host::Loop& loop, const Work& work, const Geometry& geometry,
               std::optional<ArrayId> product = std::nullopt);

}  // namespace etch::detail
