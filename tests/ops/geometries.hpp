// Rows whose windows are drawn from a seed while they compile.
#pragma once

#include "row.hpp"

namespace test {

/// A window that fits its input. Each option differs from axis to axis, and stride from dilation.
template <int Seed>
struct Drawn {
  static constexpr int between(int low, int high, int which) {
    std::uint64_t bits = (Seed * 1000ULL + static_cast<std::uint64_t>(which)) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
    return low + static_cast<int>((bits >> 33) % static_cast<std::uint64_t>(high - low + 1));
  }
  static constexpr int groups = between(1, 3, 0);
  static constexpr int each = between(1, 2, 1);  // 1 with several groups is depthwise
  static constexpr int channels = groups * each;
  static constexpr int filters = groups * between(1, 3, 2);

  static constexpr int kernel(int axis) { return 2 + (between(0, 2, 3) + axis) % 3; }
  static constexpr int stride(int axis) { return 1 + (between(0, 2, 4) + axis) % 3; }
  static constexpr int dilation(int axis) {
    return 1 + (stride(axis) + between(0, 1, 10 + axis)) % 3;
  }
  static constexpr int before(int axis) { return between(0, kernel(axis) / 2, 20 + axis); }
  static constexpr int after(int axis) { return between(0, 2, 30 + axis); }
  static constexpr int extra(int axis) {
    return between(0, std::max(stride(axis), dilation(axis)) - 1, 40 + axis);
  }
  static constexpr int span(int axis) { return dilation(axis) * (kernel(axis) - 1) + 1; }
  static constexpr int size(int axis) { return span(axis) + between(1, 4, 50 + axis); }
  static constexpr int windows(int axis) {
    return (size(axis) + 2 * before(axis) - span(axis)) / stride(axis) + 1;
  }
};

// Calls the 1d, 2d or 3d form of an op.
#define BY_AXES(axes, op, ...)        \
  if constexpr ((axes) == 1) {        \
    return op##1d __VA_ARGS__;        \
  } else if constexpr ((axes) == 2) { \
    return op##2d __VA_ARGS__;        \
  } else {                            \
    return op##3d __VA_ARGS__;        \
  }

template <class G, int... A>
constexpr auto conv_row(std::integer_sequence<int, A...> /*axes*/) {
  using Steps = Stride<G::stride(A)...>;
  using Gaps = Dilation<G::dilation(A)...>;
  using Before = PadBefore<G::before(A)...>;
  using After = PadAfter<G::after(A)...>;
  return row<3>("conv",
                in(Shape<batch, G::channels, G::size(A)...>{},
                   Shape<G::filters, G::each, G::kernel(A)...>{}, Shape<G::filters>{}),
                [](OPERANDS) {
                  BY_AXES(sizeof...(A), conv,
                          <Steps, Gaps, Before, After, Groups<G::groups>>(x, y, z))
                });
}

template <class G, int... A>
constexpr auto conv_transpose_row(std::integer_sequence<int, A...> /*axes*/) {
  using Steps = Stride<G::stride(A)...>;
  using Gaps = Dilation<G::dilation(A)...>;
  using Cut = Padding<G::before(A)...>;
  using Extra = OutputPadding<G::extra(A)...>;
  return row<3>("conv_transpose",
                in(Shape<batch, G::filters, (2 + A)...>{},
                   Shape<G::filters, G::each, G::kernel(A)...>{}, Shape<G::channels>{}),
                [](OPERANDS) {
                  BY_AXES(sizeof...(A), conv_transpose,
                          <Steps, Gaps, Cut, Extra, Groups<G::groups>>(x, y, z))
                });
}

template <class G, int... A>
constexpr auto max_pool_row(std::integer_sequence<int, A...> /*axes*/) {
  using Taps = Kernel<G::kernel(A)...>;
  using Steps = Stride<G::stride(A)...>;
  using Gaps = Dilation<G::dilation(A)...>;
  using Margin = Padding<G::before(A)...>;
  return row("max_pool", in(Shape<batch, G::channels, G::size(A)...>{}), [](OPERANDS) {
    BY_AXES(sizeof...(A), max_pool, <Taps, Steps, Gaps, Margin, CeilMode>(x))
  });
}

template <class G, int... A>
constexpr auto avg_pool_row(std::integer_sequence<int, A...> /*axes*/) {
  using Taps = Kernel<G::kernel(A)...>;
  using Steps = Stride<G::stride(A)...>;
  using Margin = Padding<G::before(A)...>;
  using Counts = CountIncludePad<sizeof...(A) == 2>;
  return row("avg_pool", in(Shape<batch, G::channels, G::size(A)...>{}), [](OPERANDS) {
    BY_AXES(sizeof...(A), avg_pool, <Taps, Steps, Margin, Counts, CeilMode>(x))
  });
}

template <int Axes, int Seed>
constexpr auto conv_row() {
  return conv_row<Drawn<Seed>>(std::make_integer_sequence<int, Axes>{});
}
template <int Axes, int Seed>
constexpr auto conv_transpose_row() {
  return conv_transpose_row<Drawn<Seed>>(std::make_integer_sequence<int, Axes>{});
}
template <int Axes, int Seed>
constexpr auto max_pool_row() {
  return max_pool_row<Drawn<Seed>>(std::make_integer_sequence<int, Axes>{});
}
template <int Axes, int Seed>
constexpr auto avg_pool_row() {
  return avg_pool_row<Drawn<Seed>>(std::make_integer_sequence<int, Axes>{});
}

template <int Seed, class G = Drawn<Seed>>
constexpr auto unfold_row() {
  return OP(
      in(Shape<batch, G::channels, G::size(0), G::size(1)>{}),
      unfold<Kernel<G::kernel(0), G::kernel(1)>, Stride<G::stride(0), G::stride(1)>,
             Dilation<G::dilation(0), G::dilation(1)>, Padding<G::before(0), G::before(1)>>(x));
}

template <int Seed, class G = Drawn<Seed>>
constexpr auto fold_row() {
  return OP(
      in(Shape<batch, G::channels * G::kernel(0) * G::kernel(1), G::windows(0) * G::windows(1)>{}),
      fold<Size<G::size(0), G::size(1)>, Kernel<G::kernel(0), G::kernel(1)>,
           Stride<G::stride(0), G::stride(1)>, Dilation<G::dilation(0), G::dilation(1)>,
           Padding<G::before(0), G::before(1)>>(x));
}

}  // namespace test
