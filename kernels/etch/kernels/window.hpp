// The geometry that convolution and pooling share.
#pragma once

#include <etch/kernels/config.hpp>

namespace etch::detail {

inline constexpr int window_axes = 3;

/// One spatial axis of a sliding window. Padding after the input follows from `output`.
struct WindowAxis {
  Index input = 1;
  Index output = 1;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index padding = 0;  // before the input
  /// Window i is the cells from floor(i input / output) up to ceil((i + 1) input / output), and
  /// `kernel` is at least the longest.
  bool adaptive = false;

  /// The input cell that `tap` of window `position` reads; outside [0, input) it is padding.
  [[nodiscard]] constexpr Index source(Index position, Index tap) const {
    return (adaptive ? position * input / output : position * stride - padding) + tap * dilation;
  }
  [[nodiscard]] constexpr Index taps_at(Index position) const {
    return adaptive ? ceil_div((position + 1) * input, output) - source(position, 0) : kernel;
  }
  [[nodiscard]] constexpr bool holds(Index cell) const { return cell >= 0 && cell < input; }
  /// The cells that `positions` neighbouring windows cover.
  [[nodiscard]] constexpr Index span(Index positions) const {
    return (positions - 1) * stride + (kernel - 1) * dilation + 1;
  }
};

/// A window over 1 to 3 axes, with the sizes of both sides. Unused leading axes have size 1.
struct Window {
  Index batch = 1;
  Index channels = 1;  // of the input
  Index filters = 1;   // channels of the output
  Index groups = 1;
  WindowAxis axes[window_axes];
  bool ignores_nan = false;  // in max pooling

  [[nodiscard]] constexpr Index taps() const {
    return axes[0].kernel * axes[1].kernel * axes[2].kernel;
  }
  [[nodiscard]] constexpr Index input_cells() const {
    return axes[0].input * axes[1].input * axes[2].input;
  }
  [[nodiscard]] constexpr Index output_cells() const {
    return axes[0].output * axes[1].output * axes[2].output;
  }
  [[nodiscard]] constexpr Index weights() const { return filters * (channels / groups) * taps(); }
};

}  // namespace etch::detail
