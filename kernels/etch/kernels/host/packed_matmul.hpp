// A product whose right matrix serves many left ones, as a recurrent layer's weight does. It is
// packed once.
#pragma once

#include <etch/kernels/host/epilogue.hpp>
#include <etch/kernels/matmul_shape.hpp>

namespace etch::detail::host {

/// For float and double. The shape has no batch axes.
template <class T>
struct PackedMatmul {
  MatmulShape shape;

  /// The number of elements that `pack` writes.
  [[nodiscard]] Index packed_size() const;

  /// For the instruction set in use.
  void pack(const T* b, T* packed, int threads) const;

  [[nodiscard]] Index scratch_bytes(int threads) const;

  void run(const T* a, const T* packed, T* c, const Workspace& workspace,
           const Epilogue& epilogue = {}) const;
};

}  // namespace etch::detail::host
