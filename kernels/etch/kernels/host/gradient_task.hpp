#pragma once

#include <etch/kernels/host/patches.hpp>

namespace etch::detail::host {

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
  float* error_scales;    // of its filters, for Winograd's transforms
};

}  // namespace etch::detail::host
