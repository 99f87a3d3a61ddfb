// The geometry that convolution and pooling share.
#pragma once

#include <etch/kernels/config.hpp>

namespace etch::detail {

inline constexpr int window_axes = 3;

/// The number of the tap that max pooling chose in a window. It is -1 for a window that holds only
/// padding, or NaNs that are ignored.
using Choice = std::int32_t;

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
  WideBool adaptive = false;

  /// The input cell that `tap` of window `position` reads; outside [0, input) it is padding.
  [[nodiscard]] constexpr Index source(Index position, Index tap) const {
    return (adaptive ? position * input / output : position * stride - padding) + tap * dilation;
  }
  [[nodiscard]] constexpr Index taps_at(Index position) const {
    return adaptive ? ceil_div((position + 1) * input, output) - source(position, 0) : kernel;
  }
  [[nodiscard]] constexpr bool holds(Index cell) const { return cell >= 0 && cell < input; }
  /// Calls `f(tap, cell)` for each tap of a window that lies on the input, in order.
  template <class F>
  constexpr void for_each_tap(Index position, const F& f) const {
    const Index count = taps_at(position);
    for (Index tap = 0, cell = source(position, 0); tap < count; ++tap, cell += dilation) {
      if (holds(cell)) f(tap, cell);
    }
  }

  /// Calls `f(position, tap)` for each window that reads `cell`, in order.
  template <class F>
  constexpr void for_each_reader(Index cell, const F& f) const {
    const Index reach = cell + padding + 1 - span(1);
    const Index first = adaptive ? cell * output / input : reach > 0 ? ceil_div(reach, stride) : 0;
    const Index end =
        adaptive ? ceil_div((cell + 1) * output, input) : (cell + padding) / stride + 1;
    for (Index position = first; position < end && position < output; ++position) {
      const Index distance = cell - source(position, 0);
      if (distance % dilation == 0) f(position, distance / dilation);
    }
  }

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
  WideBool ignores_nan = false;  // in max pooling

  [[nodiscard]] constexpr Index taps() const {
    return axes[0].kernel * axes[1].kernel * axes[2].kernel;
  }
  [[nodiscard]] constexpr Index input_cells() const {
    return axes[0].input * axes[1].input * axes[2].input;
  }
  [[nodiscard]] constexpr Index output_cells() const {
    return axes[0].output * axes[1].output * axes[2].output;
  }

  /// The cell of one image that a tap of a window reads, or -1. All three count in row-major order.
  [[nodiscard]] constexpr Index source(Index position, Index tap) const {
    const auto along = [&](const WindowAxis& axis) {
      const Index own = position % axis.output;
      const Index step = tap % axis.kernel;
      position /= axis.output;
      tap /= axis.kernel;
      const Index cell = axis.source(own, step);
      return step < axis.taps_at(own) && axis.holds(cell) ? cell : -1;
    };
    const Index x = along(axes[2]);
    const Index y = along(axes[1]);
    const Index z = along(axes[0]);
    return x < 0 || y < 0 || z < 0 ? -1 : (z * axes[1].input + y) * axes[2].input + x;
  }

  /// Calls `f(tap, cell)` for each tap of a window that lies on the image, in order.
  template <class F>
  constexpr void for_each_tap(Index position, const F& f) const {
    const WindowAxis& h = axes[1];
    const WindowAxis& w = axes[2];
    const Index x = position % w.output;
    const Index y = position / w.output % h.output;
    axes[0].for_each_tap(position / w.output / h.output, [&](Index i, Index plane) {
      h.for_each_tap(y, [&](Index j, Index row) {
        w.for_each_tap(x, [&](Index k, Index column) {
          f((i * h.kernel + j) * w.kernel + k, (plane * h.input + row) * w.input + column);
        });
      });
    });
  }

  /// Calls `f(position, tap)` for each window that reads a cell of one image, in order.
  template <class F>
  constexpr void for_each_reader(Index cell, const F& f) const {
    const WindowAxis& h = axes[1];
    const WindowAxis& w = axes[2];
    axes[0].for_each_reader(cell / w.input / h.input, [&](Index z, Index i) {
      h.for_each_reader(cell / w.input % h.input, [&](Index y, Index j) {
        w.for_each_reader(cell % w.input, [&](Index x, Index k) {
          f((z * h.output + y) * w.output + x, (i * h.kernel + j) * w.kernel + k);
        });
      });
    });
  }

  [[nodiscard]] constexpr Index weights() const { return filters * (channels / groups) * taps(); }
};

}  // namespace etch::detail
