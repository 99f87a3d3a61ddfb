// Depthwise convolution for the usual windows. It slides along the lines of the image, so that one
// load serves several taps, and it skips the padding, so that the image is read where it lies.
#pragma once

#include <etch/kernels/host/patches.hpp>

namespace etch::detail::host {

/// Some channels under one box of positions. Every array begins at the first of those channels.
/// The window's `channels` and `filters` say only how many the input and the other arrays have.
struct DepthwiseLines {
  Window window;
  Box box;
  const float* input;
  Index channels;

  static bool suits(const Window& window, Index channels);

  /// The same work on a dense copy of the cells that the box covers, padding included.
  [[nodiscard]] DepthwiseLines on_copy(const float* cells) const;

  /// The weights are [tap, filter]. `output` is that of the box's first position.
  void convolve(const float* weights, float* output, const Index (&strides)[box_axes]) const;

  /// Adds to `sums`, which is [tap, `channels`]. The gradient is that of the box's first position.
  void add_weight_gradient(const float* output_gradient, float* sums) const;
};

}  // namespace etch::detail::host
