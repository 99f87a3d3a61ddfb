#pragma once

#include <etch/kernels/window.hpp>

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

}  // namespace test
