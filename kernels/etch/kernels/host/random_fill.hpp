#pragma once

#include <etch/kernels/dtype.hpp>
#include <etch/kernels/random.hpp>

namespace etch::detail::host {

/// Writes the first `count` floats or doubles of one draw.
void random_fill(DType type, Distribution distribution, Index seed, Index draw, void* output,
                 Index count, int threads);

}  // namespace etch::detail::host
