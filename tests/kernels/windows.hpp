#pragma once

#include <etch/kernels/window.hpp>
#include <span>

#include "support/dice.hpp"

namespace test {

/// One to three axes, with any stride, dilation and padding, and cells that no window reads.
inline etch::detail::Window random_window(Dice& dice, Index largest_side) {
  etch::detail::Window window;
  window.batch = dice.pick<Index>({0, 1, 1, 2, 2, 3, 3, 5});
  const auto axes = static_cast<int>(dice.between(1, 3));
  for (int a = 3 - axes; a < 3; ++a) {
    etch::detail::WindowAxis& axis = window.axes[a];
    axis.kernel = dice.between(1, axes == 3 ? 3 : 5);
    axis.stride = dice.pick<Index>({1, 1, 1, 2, 3, 4});
    axis.dilation = dice.pick<Index>({1, 1, 2, 3});
    axis.padding = dice.between(0, 4);
    const Index after = dice.between(0, 4);
    const Index side = axes == 1 ? 12 * largest_side : axes == 2 ? largest_side : largest_side / 3;
    axis.input = std::max<Index>(1, axis.span(1) - axis.padding - after) + dice.between(0, side);
    axis.output = (axis.input + axis.padding + after - axis.span(1)) / axis.stride + 1;
  }
  return window;
}

/// Two axes that one of Winograd's schemes serves. The caller sets the channels and filters.
inline etch::detail::Window window_with_scheme(Dice& dice, Index largest_side) {
  etch::detail::Window window;
  const auto stride = dice.pick<Index>({1, 1, 2});
  const Index kernel = dice.one_in(3) ? 6 - stride : 3;
  for (etch::detail::WindowAxis& axis : std::span(window.axes).last(2)) {
    axis = {.output = dice.between(1, largest_side),
            .kernel = kernel,
            .stride = stride,
            .dilation = stride == 1 ? dice.pick<Index>({1, 1, 1, 2, 3}) : 1,
            .padding = stride == 1 ? dice.between(0, 4) : dice.pick<Index>({1, 1, 1, 3})};
    axis.input = std::max<Index>(1, axis.span(axis.output) - axis.padding - dice.between(-1, 3));
  }
  return window;
}

}  // namespace test
