// Convolution in which each channel has one filter of its own. Channels are the vectors' lanes.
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

  /// The weights are [tap, channel]. Position `p` goes to `output + rows[p]`.
  void convolve(const T* weights, T* output, const Index* rows) const;

  /// Adds to `sums`, which is [tap, channel]. The gradient is [position, channel].
  void add_weight_gradient(const T* output_gradient, T* sums) const;
};

}  // namespace etch::detail::host
