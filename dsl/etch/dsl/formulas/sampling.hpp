// Reading an image between its cells: `grid_sample`, and what cubic resampling shares with it.
#pragma once

#include <etch/dsl/formulas/indexing.hpp>
#include <etch/dsl/primitives/weighted_rows.hpp>

namespace etch::detail::dsl {

/// `point`, limited to [0, last]. NaN gives 0, and the slope at a bound is 0.
constexpr Value within(Value point, Value last) {
  const Value limited = select(less(point, last), point, last);
  return only_where(greater(point, number(point, 0)), limited);
}

// Keys's kernel with a = -3/4, for a cell at a distance of up to 1, and of 1 to 2.
inline constexpr double keys_a = -0.75;
constexpr Value cubic_near(Value d) { return (d * (keys_a + 2) - (keys_a + 3)) * d * d + 1; }
constexpr Value cubic_far(Value d) {
  return ((d * keys_a - 5 * keys_a) * d + 8 * keys_a) * d - 4 * keys_a;
}

/// The weight of cell `tap`, from -1 to 2, at a point between cells 0 and 1.
constexpr Value cubic_weight(Value point, int tap) {
  const Value d = tap <= 0 ? point - tap : tap - point;
  return tap == 0 || tap == 1 ? cubic_near(d) : cubic_far(d);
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

/// The image is a table with a row of channels for each cell, and each tap names one row. Until
/// they are joined, each axis's taps have an axis of their own, between the images and the points.
class GridSampler {
 public:
  constexpr GridSampler(Value x, Value grid, const Settings& settings)
      : settings_(settings), x_(x), grid_(grid), shape_(x.shape()) {}

  [[nodiscard]] constexpr Value run() const {
    Graph* graph = grid_.graph;
    const int last = shape_.rank - 1;
    Value rows = along_axis(iota(graph, DType::i64, {1, {shape_.dims[0]}}), 0, shape_.rank);
    Value weights = number(grid_, 1);
    Value inside = constant(graph, DType::boolean, 1);
    for (int axis = 2; axis <= last; ++axis) {
      const Taps taps = taps_along(axis);
      rows = rows * extent_value(graph, DType::i64, shape_.dims[axis]) + taps.cells;
      weights = weights * taps.weights;
      inside = binary<And>(inside, taps.inside);
    }
    const Shape all = rows.shape();
    const Shape flat{3, {all.dims[0], graph->extents.count(all, 1, last), all.dims[last]}};
    const Value cells = move_axis(x_, 1, last);
    const Value table =
        reshape(cells, {2, {graph->extents.count(cells.shape(), 0, last), shape_.dims[1]}});
    const Value sums =
        on_rows<WeighRows>(x_.intern({3, {all.dims[0], all.dims[last], shape_.dims[1]}}), table,
                           reshape(select(inside, rows, number(rows, -1)), flat),
                           reshape(broadcast(weights, rows.shape_id()), flat));
    Shape result = grid_.shape();
    result.dims[last] = shape_.dims[1];
    return move_axis(reshape(sums, result), last, 1);
  }

 private:
  struct Taps {
    Value cells;  // on the image
    Value weights;
    Value inside;  // whether the cell is the tap's own
  };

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

  /// In cells, as [image, 1..., point].
  [[nodiscard]] constexpr Value points_along(int axis, Value size) const {
    const int last = shape_.rank - 1;
    const Value own = narrow(grid_, last, fixed(last - axis), fixed(1));
    Shape shape = own.shape();
    shape.dims[last] = grid_.graph->extents.count(shape, 1, last);
    for (int inner = 1; inner < last; ++inner) shape.dims[inner] = fixed(1);
    const Value given = reshape(own, shape) + 1;
    return settings_.has(option::align_corners) ? given * 0.5 * (size - 1)
                                                : (given * size - 1) * 0.5;
  }

  [[nodiscard]] constexpr Taps taps_along(int axis) const {
    Graph* graph = grid_.graph;
    graph->require_elements(shape_.dims[axis]);
    const Value size = extent_value(graph, grid_.type(), shape_.dims[axis]);
    const Resampling mode =
        settings_.has(option::resampling) ? settings_.resampling : Resampling::linear;
    const bool cubic = mode == Resampling::cubic;
    const Value point = cubic ? points_along(axis, size) : padded(points_along(axis, size), size);
    const Value whole = mode == Resampling::nearest ? unary<Round>(point) : unary<Floor>(point);
    const int count = mode == Resampling::nearest ? 1 : cubic ? 4 : 2;
    const Value numbers =
        along_axis(iota(graph, grid_.type(), {1, {fixed(count)}}), axis - 1, shape_.rank);
    const Value tap = cubic ? numbers - 1 : numbers;
    const Value cell = cubic ? padded(whole + tap, size) : whole + tap;
    const Value limited = within(cell, size - 1);
    // A float may round a long axis's last cell up.
    const Value index = binary<Minimum>(cast(limited, DType::i64),
                                        extent_value(graph, DType::i64, shape_.dims[axis]) - 1);
    return {index, weight_of(mode, point - whole, tap), equal(cell, limited)};
  }

  /// For a point between cells 0 and 1.
  static constexpr Value weight_of(Resampling mode, Value point, Value tap) {
    if (mode == Resampling::nearest) return number(point, 1);
    const Value is_before = less_equal(tap, number(tap, 0));
    if (mode == Resampling::linear) return select(is_before, 1 - point, point);
    const Value distance = select(is_before, point - tap, tap - point);
    return select(less(unary<Abs>(tap - 0.5), number(tap, 1)), cubic_near(distance),
                  cubic_far(distance));
  }

  const Settings& settings_;
  Value x_;
  Value grid_;
  Shape shape_;
};

constexpr Value grid_sample(Value x, Value grid, const Settings& settings) {
  return GridSampler(x, grid, settings).run();
}

}  // namespace etch::detail::dsl
