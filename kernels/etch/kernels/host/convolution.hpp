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

enum class Method : std::uint8_t {
  direct,     // products of patches and weights; it takes every window
  depthwise,  // depthwise.hpp
  winograd,   // winograd.hpp
};

/// The fastest for a window.
Method choose_method(const Window& window, bool allows_winograd);

/// The window that a method's patches are of. Depthwise, they may have any of the channels.
constexpr Window patch_window(Window window, Method method) {
  if (method == Method::depthwise) window.groups = 1;
  return window;
}

/// About as many as the method's products take, in any of the three directions.
double multiply_adds(const Window& window, Method method);

template <class T>
struct Convolution {
  Window window;
  Direction direction = Direction::forward;
  Method method = Method::direct;
  bool planar = false;  // whether the image that it reads is row-major instead; not with Winograd

  /// The number of elements that `pack` writes.
  [[nodiscard]] Index packed_size() const;

  /// Reorders the weights for `run`, and for the instruction set in use. What is packed for
  /// Winograd's method serves the direct one too.
  void pack(const T* weights, T* packed, int threads) const;

  [[nodiscard]] Index scratch_bytes(int threads) const;

  void run(const T* from, const T* packed, T* to, const Workspace& workspace,
           const Epilogue& epilogue = {}) const;
};

template <class T>
struct WeightGradient {
  Window window;
  Method method = Method::direct;

  [[nodiscard]] Index scratch_bytes(int threads) const;

  void run(const T* input, const T* output_gradient, T* gradient, const Workspace& workspace) const;
};

}  // namespace etch::detail::host
