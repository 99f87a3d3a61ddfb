// The three faces of convolution, for float and double. Images are channels-last, and weights are
// [filters, channels / groups, taps...] as in PyTorch.
//
// Scratch sizes do not depend on the batch or on the size of the image.
#pragma once

#include <etch/kernels/host/epilogue.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::host {

enum class Direction : std::uint8_t {
  forward,   // from the input to the output
  backward,  // from the output's gradient to the input's; a transposed convolution
};

template <class T>
struct Convolution {
  /// The number of elements that `pack` writes.
  static Index packed_size(const Window& window, Direction direction);

  /// Reorders the weights for `run`, and for the instruction set in use.
  static void pack(const Window& window, Direction direction, const T* weights, T* packed,
                   int threads);

  static Index scratch_bytes(const Window& window, Direction direction, int threads);

  static void run(const Window& window, Direction direction, const T* from, const T* packed, T* to,
                  const Workspace& workspace, const Epilogue& epilogue = {});
};

template <class T>
struct WeightGradient {
  static Index scratch_bytes(const Window& window, int threads);

  static void run(const Window& window, const T* input, const T* output_gradient, T* gradient,
                  const Workspace& workspace);
};

}  // namespace etch::detail::host
