#pragma once

#include <etch/kernels/host/epilogue.hpp>
#include <etch/kernels/matmul_shape.hpp>

namespace etch::detail::host {

/// Batched matrix products, for float and double.
template <class T>
struct Matmul {
  static Index scratch_bytes(int threads);

  static void run(const MatmulShape& shape, const T* a, const T* b, T* c,
                  const Workspace& workspace, const Epilogue& epilogue = {});
};

}  // namespace etch::detail::host
