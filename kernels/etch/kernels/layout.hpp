// Where an array's elements lie in a buffer, and the shape ops as changes to that.
#pragma once

#include <array>
#include <etch/kernels/axis_map.hpp>
#include <optional>
#include <span>

namespace etch::detail {

/// How a buffer lies in memory: its axes from the outermost to the innermost.
using AxisOrder = std::array<int, max_rank>;

inline constexpr AxisOrder row_major = {0, 1, 2, 3, 4, 5, 6, 7};

/// [batch, spatial..., channels].
AxisOrder channels_last(int rank);

/// Multiplies modulo 2^64. Layouts are also compared at made-up sizes, whose products may be huge.
constexpr Index wrapping_product(Index a, Index b) {
  return static_cast<Index>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

struct Layout {
  int rank = 0;
  Index offset = 0;  // in elements, like the strides
  Index sizes[max_rank] = {};
  Index strides[max_rank] = {};

  [[nodiscard]] Index count() const;
  [[nodiscard]] std::span<const Index> extents() const {
    return {sizes, static_cast<std::size_t>(rank)};
  }
  [[nodiscard]] bool is_dense(const AxisOrder& order) const;
  [[nodiscard]] bool is_broadcast() const;
  /// Whether both name the same elements at the same positions.
  [[nodiscard]] bool coincides(const Layout& other) const;
  /// The order that suits these strides best.
  [[nodiscard]] AxisOrder order() const;

  /// The same sizes without gaps, in this order.
  [[nodiscard]] Layout dense(const AxisOrder& order) const;

  // Each of these three has the sizes of `result`.

  /// By NumPy's rule.
  [[nodiscard]] Layout broadcast_to(Layout result) const;
  /// The same elements in row-major order, if strides can express that.
  [[nodiscard]] std::optional<Layout> reshaped_to(Layout result) const;
  /// The cells `start`, `start + step`, ... of one axis.
  [[nodiscard]] Layout striped(Index axis, Index start, Index step, const Layout& result) const;

  /// If it is dense in this order: its sizes around one axis.
  [[nodiscard]] AxisShape around(Index axis, const AxisOrder& order = row_major) const;
};

}  // namespace etch::detail
