// A window's geometry in 32 bits, with no division instruction unless the window is adaptive.
#pragma once

#include <etch/kernels/cuda/chunk.cuh>
#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/cuda/divisor.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::cuda {

/// Its members mean what `WindowAxis`'s do.
struct ShortAxis {
  int input;
  int output;
  int kernel;
  int padding;
  Divisor stride;
  Divisor dilation;
  bool adaptive;

  explicit ShortAxis(const WindowAxis& axis)
      : input(static_cast<int>(axis.input)),
        output(static_cast<int>(axis.output)),
        kernel(static_cast<int>(axis.kernel)),
        padding(static_cast<int>(axis.padding)),
        stride(axis.stride),
        dilation(axis.dilation),
        adaptive(axis.adaptive) {}

  [[nodiscard]] ETCH_DEVICE bool holds(int cell) const {
    return static_cast<unsigned>(cell) < static_cast<unsigned>(input);
  }

  [[nodiscard]] ETCH_DEVICE int source(int position, int tap) const {
    const int first = adaptive ? scaled(position, input, output, 0)
                               : position * static_cast<int>(stride.size) - padding;
    return first + tap * static_cast<int>(dilation.size);
  }

  [[nodiscard]] ETCH_DEVICE int taps_at(int position) const {
    return adaptive ? scaled(position + 1, input, output, output - 1) - source(position, 0)
                    : kernel;
  }

  template <class F>
  ETCH_DEVICE void for_each_tap(int position, const F& f) const {
    const int count = taps_at(position);
#pragma unroll 1
    for (int tap = 0, cell = source(position, 0); tap < count; ++tap, cell += dilation.size) {
      if (holds(cell)) f(tap, cell);
    }
  }

  template <class F>
  ETCH_DEVICE void for_each_reader(int cell, const F& f) const {
    const int step = static_cast<int>(stride.size);
    const int reach = cell + padding - (kernel - 1) * static_cast<int>(dilation.size);
    int position = quotient(max(reach, 0) + step - 1, stride);
    int last = quotient(cell + padding, stride);
    if (adaptive) {
      position = scaled(cell, output, input, 0);
      last = scaled(cell + 1, output, input, input - 1) - 1;
    }
#pragma unroll 1
    for (last = min(last, output - 1); position <= last; ++position) {
      auto tap = static_cast<unsigned>(cell - source(position, 0));
      if (dilation.split(tap) == 0) f(position, static_cast<int>(tap));
    }
  }

 private:
  ETCH_DEVICE static int quotient(int number, const Divisor& divisor) {
    auto own = static_cast<unsigned>(number);
    divisor.split(own);
    return static_cast<int>(own);
  }

  __device__ __noinline__ static int scaled(int number, int up, int down, int added) {
    return static_cast<int>((Index{number} * up + added) / down);
  }
};

struct Point {
  int z;
  int y;
  int x;
};

/// Numbers the points of a box in row-major order.
struct Box {
  Divisor z;
  Divisor y;
  Divisor x;

  Box(const Window& window, Index WindowAxis::* size)
      : z(window.axes[0].*size), y(window.axes[1].*size), x(window.axes[2].*size) {}

  /// It leaves in `number` how many whole boxes come before.
  ETCH_DEVICE Point split(unsigned& number) const {
    const auto column = static_cast<int>(x.split(number));
    const auto row = static_cast<int>(y.split(number));
    return {static_cast<int>(z.split(number)), row, column};
  }

  [[nodiscard]] ETCH_DEVICE Point point(Index number) const {
    auto own = static_cast<unsigned>(number);
    return split(own);
  }
};

/// The most cells that one channel of an image may have, with its padding.
inline constexpr Index most_window_cells = Index{1} << 30;

/// Its members mean what `Window`'s do.
struct ShortWindow {
  ShortAxis z;
  ShortAxis y;
  ShortAxis x;
  Box cells;
  Box positions;
  Box taps;

  explicit ShortWindow(const Window& window)
      : z(window.axes[0]),
        y(window.axes[1]),
        x(window.axes[2]),
        cells(window, &WindowAxis::input),
        positions(window, &WindowAxis::output),
        taps(window, &WindowAxis::kernel) {
    Index most = std::max({window.input_cells(), window.output_cells(), window.taps()});
    for (const WindowAxis& axis : window.axes) {
      most = std::max({most, axis.input + axis.padding, axis.stride,
                       axis.adaptive ? 0 : axis.span(axis.output)});
    }
    if (most > most_window_cells) fail("a window op", "one channel has more than 2^30 cells");
  }

  [[nodiscard]] ETCH_DEVICE int source(Point position, Point tap) const {
    const auto along = [](const ShortAxis& axis, int own, int step) {
      const int cell = axis.source(own, step);
      return step < axis.taps_at(own) && axis.holds(cell) ? cell : -1;
    };
    const Point at{along(z, position.z, tap.z), along(y, position.y, tap.y),
                   along(x, position.x, tap.x)};
    return (at.z | at.y | at.x) < 0 ? -1 : (at.z * y.input + at.y) * x.input + at.x;
  }

  /// Calls `f(tap, cell)` with the first of each for each row of a window that lies on the image.
  template <class F>
  ETCH_DEVICE void for_each_row(Point position, const F& f) const {
    z.for_each_tap(position.z, [&](int i, int plane) {
      y.for_each_tap(position.y, [&](int j, int row) {
        f((i * y.kernel + j) * x.kernel, (plane * y.input + row) * x.input);
      });
    });
  }

  template <class F>
  ETCH_DEVICE void for_each_reader(Point cell, const F& f) const {
    z.for_each_reader(cell.z, [&](int plane, int i) {
      y.for_each_reader(cell.y, [&](int row, int j) {
        x.for_each_reader(cell.x, [&](int column, int k) {
          f((plane * y.output + row) * x.output + column, (i * y.kernel + j) * x.kernel + k);
        });
      });
    });
  }
};

}  // namespace etch::detail::cuda
