#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/dtype.hpp>
#include <etch/kernels/sorting.hpp>

namespace etch::detail::cuda {

Index argsort_scratch_bytes(const SortShape& shape);

/// It computes what its namesake on the host does.
void argsort(const Context& context, DType type, const SortShape& shape, const void* input,
             Index* positions, std::byte* scratch);

}  // namespace etch::detail::cuda
