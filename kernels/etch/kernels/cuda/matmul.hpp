// Matrix products by cuBLAS, for float and double.
#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/matmul_shape.hpp>

namespace etch::detail::cuda {

cublasContext* create_blas();

/// The workspace that cuBLAS asks for on the current device.
Index matmul_scratch_bytes();

/// Each operand's matrices are dense, by rows or by columns. With `adds`, it adds to `c`.
template <class T>
void matmul(const Context& context, const MatmulShape& shape, const T* a, const T* b, T* c,
            std::byte* scratch, bool adds = false);

}  // namespace etch::detail::cuda
