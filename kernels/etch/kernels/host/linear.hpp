// The product of some rows with one matrix that lies as a linear layer's weight does: each column
// of the result has its own run of memory. Either operand may be stored in 16 bits, and both may
// then lie in any way.
//
// The matrix is read where it lies, once, and fetched ahead of the arithmetic. So a frozen model
// needs no packed copy of its weights.
#pragma once

#include <etch/kernels/host/epilogue.hpp>
#include <etch/kernels/matmul_shape.hpp>

namespace etch::detail::host {

/// Whether `linear` is faster than `Matmul` for operands of floats.
bool suits_linear(const MatmulShape& shape, int threads);

Index linear_scratch_bytes(int threads);

/// Elements of one of `FloatStorage`.
struct Reals {
  const void* data;
  DType type;
};

template <class Stored>
struct PanelTiles;

/// Multiplies a panel of `columns` in which each float's place holds two bfloat16s.
struct PairKernel {
  void (*multiply)(const PanelTiles<float>& tiles) = nullptr;
  Index columns = 0;
};

/// It has no function unless the processor has dot products of such pairs.
PairKernel pair_kernel();

/// The shape has no batch axes. `pairs` serves two operands of bfloat16.
void linear(const MatmulShape& shape, Reals input, Reals matrix, float* output,
            const Workspace& workspace, const Epilogue& epilogue,
            const PairKernel& pairs = pair_kernel());

}  // namespace etch::detail::host
