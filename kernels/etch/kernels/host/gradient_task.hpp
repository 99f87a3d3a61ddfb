#pragma once

#include <etch/kernels/host/patches.hpp>

namespace etch::detail::host {

inline constexpr Index gradient_probes = 16;

/// A block of a convolution's weight gradient, summed over one of `parts` of the positions.
template <class T>
struct GradientTask {
  const T* input;
  const T* output_gradient;
  Index part;
  Index parts;
  Index group;
  ChannelRange channels;  // within the group
  ChannelRange filters;   // among all
  T* sums;                // [filter, channel, tap], which the task overwrites
  Index stride;           // between its filters

  // Winograd's transforms add to these.
  float* error_scales;  // of its filters
  float* probes;        // the sums of |input x output gradient| of some weights
};

}  // namespace etch::detail::host
