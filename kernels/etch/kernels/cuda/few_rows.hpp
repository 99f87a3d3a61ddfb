// A linear layer with 16-bit weights on a few rows of floats, as in decoding. cuBLAS has no product
// of two types.
#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/dtype.hpp>
#include <etch/kernels/matmul_shape.hpp>

namespace etch::detail::cuda {

/// Whether the sizes and strides suit it.
bool has_few_rows(const MatmulShape& shape);

/// `b` has elements of `type`. `bias` may be null.
void multiply_few_rows(const Context& context, const MatmulShape& shape, const float* a, DType type,
                       const void* b, const float* bias, float* c);

}  // namespace etch::detail::cuda
