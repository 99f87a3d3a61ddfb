#pragma once

#include <etch/kernels/dtype.hpp>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/sorting.hpp>

namespace etch::detail::host {

Index argsort_scratch_bytes(const SortShape& shape, int threads);

/// The positions of each line's first elements, in the order of `sort_key`, and then of position.
void argsort(DType type, const SortShape& shape, const void* input, std::int64_t* positions,
             const Workspace& workspace);

}  // namespace etch::detail::host
