// Reading an image between its cells: `grid_sample`, and what cubic resampling shares with it.
#pragma once

#include <etch/dsl/formulas/indexing.hpp>

namespace etch::detail::dsl {

/// `point`, limited to [0, last]. NaN gives 0, and the slope at a bound is 0.
constexpr Value within(Value point, Value last) {
  const Value limited = select(less(point, last), point, last);
  return only_where(greater(point, number(point, 0)), limited);
}

/// The weight of cell `tap`, from -1 to 2, at a point between cells 0 and 1. This is Keys's kernel
/// with a = -3/4.
constexpr Value cubic_weight(Value point, int tap) {
  constexpr double a = -0.75;
  const Value d = tap <= 0 ? point - tap : tap - point;
  if (tap == 0 || tap == 1) return (d * (a + 2) - (a + 3)) * d * d + 1;
  return ((d * a - 5 * a) * d + 8 * a) * d - 4 * a;
}

constexpr Outcome grid_sample_rule(const Shape& input, const Shape& grid,
                                   const Settings& settings) {
  if (!settings.only(option::resampling | option::pad_mode | option::align_corners) ||
      settings.resampling == Resampling::nearest_exact ||
      settings.pad_mode == AxisMap::Rule::circular) {
    return refuse(ShapeError::option);
  }
  if (input.rank != 4 && (input.rank != 5 || settings.resampling == Resampling::cubic))
    return refuse(ShapeError::rank);
  if (grid.rank != input.rank || grid.dims[0] != input.dims[0] ||
      !grid.dims[grid.rank - 1].is(input.rank - 2))
    return refuse(ShapeError::mismatch);
  Outcome result = accept(input);
  for (int axis = 2; axis < input.rank; ++axis) {
    if (input.dims[axis].is(0)) return refuse(ShapeError::empty);
    result.shape.dims[axis] = grid.dims[axis - 1];
  }
  return result;
}

/// The image is a table with a row of channels for each cell, and each tap takes one row.
class GridSampler {
 public:
  constexpr GridSampler(Value x, Value grid, const Settings& settings)
      : settings_(settings), shape_(x.shape()), grid_(grid) {
    const Value cells = move_axis(x, 1, shape_.rank - 1);
    const Dim rows = x.graph->extents.count(cells.shape(), 0, shape_.rank - 1);
    table_ = reshape(cells, {2, {rows, shape_.dims[1]}});
  }

  [[nodiscard]] constexpr Value run() const {
    const Value images = iota(grid_.graph, DType::i64, {1, {shape_.dims[0]}});
    const Value all = constant(grid_.graph, DType::boolean, 1);
    return move_axis(sum_taps(2, along_axis(images, 0, shape_.rank), all), shape_.rank - 1, 1);
  }

 private:
  /// Moves a point onto the image, unless the padding is zeros.
  [[nodiscard]] constexpr Value padded(Value point, Value size) const {
    if (!settings_.has(option::pad_mode)) return point;
    if (settings_.pad_mode == AxisMap::Rule::reflect) {
      const bool aligned = settings_.has(option::align_corners);
      const double edge = aligned ? 0 : -0.5;
      const Value span = aligned ? size - 1 : size;
      const Value period = binary<Maximum>(span * 2, number(span, 1));
      const Value distance = unary<Abs>(point - edge);
      const Value phase = distance - period * unary<Floor>(distance / period);
      point = select(less(phase, span), phase, period - phase) + edge;
    }
    return within(point, size - 1);
  }

  /// The sum over the taps of this axis and the later ones. `row` counts the earlier axes' cells.
  [[nodiscard]] constexpr Value sum_taps(int axis, Value row, Value inside) const {
    Graph* graph = grid_.graph;
    if (axis == shape_.rank) {
      Shape each = grid_.shape();
      each.dims[each.rank - 1] = shape_.dims[1];
      return only_where(inside, emit<TakeRows>(grid_.intern(each), {}, table_, row));
    }
    graph->require_elements(shape_.dims[axis]);
    const Value size = extent_value(graph, grid_.type(), shape_.dims[axis]);
    const Value count = extent_value(graph, DType::i64, shape_.dims[axis]);
    const Value given = narrow(grid_, shape_.rank - 1, fixed(shape_.rank - 1 - axis), fixed(1)) + 1;
    Value point =
        settings_.has(option::align_corners) ? given * 0.5 * (size - 1) : (given * size - 1) * 0.5;
    const Resampling mode =
        settings_.has(option::resampling) ? settings_.resampling : Resampling::linear;
    if (mode != Resampling::cubic) point = padded(point, size);
    const Value whole = mode == Resampling::nearest ? unary<Round>(point) : unary<Floor>(point);
    const int last = mode == Resampling::nearest ? 0 : mode == Resampling::linear ? 1 : 2;
    Value total{};
    for (int tap = mode == Resampling::cubic ? -1 : 0; tap <= last; ++tap) {
      const Value cell = mode == Resampling::cubic ? padded(whole + tap, size) : whole + tap;
      const Value limited = within(cell, size - 1);
      // A float may round a long axis's last cell up.
      const Value index = binary<Minimum>(cast(limited, DType::i64), count - 1);
      const Value on_image = equal(cell, limited);
      Value term = sum_taps(axis + 1, row * count + index, binary<And>(inside, on_image));
      if (mode == Resampling::linear)
        term = term * (tap == 0 ? 1 - (point - whole) : point - whole);
      if (mode == Resampling::cubic) term = term * cubic_weight(point - whole, tap);
      total = total.id == no_node ? term : total + term;
    }
    return total;
  }

  const Settings& settings_;
  Shape shape_;
  Value grid_;
  Value table_{};
};

constexpr Value grid_sample(Value x, Value grid, const Settings& settings) {
  return GridSampler(x, grid, settings).run();
}

}  // namespace etch::detail::dsl
