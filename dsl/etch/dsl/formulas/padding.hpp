// Padding with a constant, or by one of the modes.
#pragma once

#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

/// Several numbers are for the last axes. One is for every spatial axis, or else for the last.
constexpr Dim margin(const Shape& margins, int rank, int axis) {
  if (margins.rank == 1) return axis >= 2 || axis == rank - 1 ? margins.dims[0] : fixed(0);
  return axis >= rank - margins.rank ? margins.dims[axis - (rank - margins.rank)] : fixed(0);
}

/// The cells that are added at the ends of one axis. Only a static margin may be negative.
struct Margins {
  Dim before;
  Dim after;

  constexpr Margins(const Settings& settings, int rank, int axis)
      : before(margin(settings.padding, rank, axis) + margin(settings.pad_before, rank, axis)),
        after(margin(settings.padding, rank, axis) + margin(settings.pad_after, rank, axis)) {}

  [[nodiscard]] constexpr bool are_zero() const { return before.is(0) && after.is(0); }

  constexpr Dim around(Algebra& algebra, const Dim& extent) const {
    return algebra.add(extent, algebra.add(before, after));
  }
};

constexpr Index cropped(const Dim& margin) { return is_below(margin, 0) ? -margin.offset : 0; }

constexpr Outcome pad_rule(Algebra& algebra, const Shape& input, const Settings& settings) {
  constexpr option::Set uneven = option::pad_before | option::pad_after;
  if (!settings.only(option::padding | uneven | option::pad_mode) ||
      settings.has(option::padding) == settings.has(uneven)) {
    return refuse(ShapeError::option);
  }
  if (settings.padding.rank > input.rank || settings.pad_before.rank > input.rank ||
      settings.pad_after.rank > input.rank) {
    return refuse(ShapeError::option_length);
  }
  Outcome result = accept(input);
  for (int axis = 0; axis < input.rank; ++axis) {
    const Margins margins(settings, input.rank, axis);
    const auto& [before, after] = margins;
    Index needed = cropped(before) + cropped(after);
    if (settings.has(option::pad_mode) && !margins.are_zero()) {
      if (needed > 0) return refuse(ShapeError::option_value);
      const WindowAxis sizes{0, before.offset + after.offset, 1, 1, 1, before.offset};
      if (before.is_static() && after.is_static())
        needed = AxisMap{settings.pad_mode, sizes}.shortest_input();
    }
    if (is_below(input.dims[axis], needed)) return refuse(ShapeError::padding);
    result.shape.dims[axis] = margins.around(algebra, input.dims[axis]);
  }
  return result;
}

constexpr Value pad(Value x, const Settings& settings) {
  const Shape from = x.shape();
  for (int axis = from.rank - 1; axis >= 0; --axis) {
    const Margins margins(settings, from.rank, axis);
    if (margins.are_zero()) continue;
    const Dim extent = margins.around(x.graph->extents, from.dims[axis]);
    if (settings.has(option::pad_mode)) {
      x = map_axis(x, extent, {axis, {settings.pad_mode}, margins.before});
      continue;
    }
    const Dim front = fixed(cropped(margins.before));
    x = narrow(x, axis, front, from.dims[axis] - front - fixed(cropped(margins.after)));
    x = widen(x, axis, margins.before + front, extent);
  }
  return x;
}

constexpr Value pad_with(Value x, Value value, const Settings& settings) {
  const Value padded = pad(x, settings);
  if (is_number(value, 0)) return padded;
  const Shape from = x.shape();
  const Shape to = padded.shape();
  Shape changed = from;  // the mask need not span the axes that stay as they are
  for (int axis = 0; axis < to.rank; ++axis) {
    if (Margins(settings, to.rank, axis).are_zero()) changed.dims[axis] = fixed(1);
  }
  const Value inside = broadcast(constant(x.graph, DType::boolean, 1), x.intern(changed));
  return select(pad(inside, settings), padded, value);
}

}  // namespace etch::detail::dsl
