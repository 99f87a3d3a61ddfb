// The product of floats with one matrix that lies as a linear layer's weight does: each column of
// the result has its own run of memory. The matrix may be stored in 16 bits, and then lie in any
// way.
//
// It is read where it lies, once, and fetched ahead of the arithmetic. So a frozen model needs no
// packed copy of its weights.
#pragma once

#include <etch/kernels/host/epilogue.hpp>
#include <etch/kernels/matmul_shape.hpp>

namespace etch::detail::host {

/// Whether `linear` is faster than `Matmul` for a matrix of floats.
bool suits_linear(const MatmulShape& shape);

Index linear_scratch_bytes(int threads);

/// The shape has no batch axes.
void linear(const MatmulShape& shape, const float* input, const void* matrix, DType type,
            float* output, const Workspace& workspace, const Epilogue& epilogue);

}  // namespace etch::detail::host
