// Convolution whose groups have as many filters as channels, and only 1, 2 or 4. Channels are the
// vectors' lanes.
#pragma once

#include <etch/kernels/config.hpp>

namespace etch::detail::host {

/// Tap `t` of position `p` has its channels at `input + positions[p] + taps[t]`.
template <class T>
struct Depthwise {
  const T* input;
  const Index* positions;
  Index position_count;
  const Index* taps;
  Index tap_count;
  Index channels;
  Index group;  // its channels

  /// The weights are [tap, member of the group, `stride`]. Position `p` goes to `output + rows[p]`.
  void convolve(const T* weights, Index stride, T* output, const Index* rows) const;

  /// Adds to `sums`, which is [member, tap, filter]. The gradient's positions lie `stride` apart.
  void add_weight_gradient(const T* output_gradient, Index stride, T* sums) const;
};

}  // namespace etch::detail::host
