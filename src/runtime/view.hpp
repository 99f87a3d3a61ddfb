// Arrays as sizes and strides over a buffer, and the shape ops as changes to those.
#pragma once

#include <array>
#include <etch/dsl/plan.hpp>
#include <etch/kernels/axis_map.hpp>
#include <optional>

#include "bindings.hpp"

namespace etch::detail {

/// How a buffer lies in memory: its axes from the outermost to the innermost.
using AxisOrder = std::array<int, max_rank>;

inline constexpr AxisOrder row_major = {0, 1, 2, 3, 4, 5, 6, 7};

/// [batch, spatial..., channels], as the window kernels want their images.
AxisOrder channels_last(int rank);

struct View {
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
  [[nodiscard]] bool coincides(const View& other) const;
  /// The order that suits these strides best.
  [[nodiscard]] AxisOrder order() const;
};

/// A shape's sizes, with strides of 0.
View sizes_view(const dsl::Shape& shape, const Bindings& bindings);

View dense_view(View sizes, const AxisOrder& order);

/// `view`, stretched to the sizes of `space` by NumPy's rule.
View broadcast_view(const View& view, View space);

/// The cells of `view` on a stripe, of which `sizes` gives the number.
View stripe_view(const View& view, int axis, Index start, Index step, const View& sizes);

/// The result of a view node, if strides can express it. Only a reshape can fail.
std::optional<View> apply_view(dsl::PlanView plan, const dsl::Node& node, const View& operand,
                               const Bindings& bindings);

/// A dense array around one of its axes.
AxisShape around(const View& view, int axis, const AxisOrder& order = row_major);

/// `view` as a stack of matrices: the outermost axis of `order`, the middle ones if they join up,
/// and the innermost.
std::optional<View> as_matrices(const View& view, const AxisOrder& order);

}  // namespace etch::detail
