// Padding with a constant, or by one of the modes.
#pragma once

#include <etch/dsl/primitives/table.hpp>

namespace etch::detail::dsl {

/// Several numbers are for the last axes. One is for every spatial axis, or else for the last.
constexpr Index margin(const Numbers& numbers, int rank, int axis) {
  if (numbers.count == 1) return axis >= 2 || axis == rank - 1 ? numbers.items[0] : 0;
  return axis >= rank - numbers.count ? numbers.items[axis - (rank - numbers.count)] : 0;
}

constexpr Index margin_before(const Settings& settings, int rank, int axis) {
  return margin(settings.padding, rank, axis) + margin(settings.pad_before, rank, axis);
}

constexpr Index margin_after(const Settings& settings, int rank, int axis) {
  return margin(settings.padding, rank, axis) + margin(settings.pad_after, rank, axis);
}

constexpr Index cropped(Index margin) { return margin < 0 ? -margin : 0; }

constexpr Outcome pad_rule(const Shape& input, const Settings& settings) {
  constexpr option::Set uneven = option::pad_before | option::pad_after;
  if (!settings.only(option::padding | uneven | option::pad_mode) ||
      settings.has(option::padding) == settings.has(uneven)) {
    return refuse(ShapeError::option);
  }
  if (settings.padding.count > input.rank || settings.pad_before.count > input.rank ||
      settings.pad_after.count > input.rank) {
    return refuse(ShapeError::option_length);
  }
  Outcome result = accept(input);
  for (int axis = 0; axis < input.rank; ++axis) {
    const Index before = margin_before(settings, input.rank, axis);
    const Index after = margin_after(settings, input.rank, axis);
    const Dim& dim = input.dims[axis];
    Index needed = cropped(before) + cropped(after);
    if (settings.has(option::pad_mode) && (before != 0 || after != 0)) {
      if (needed > 0) return refuse(ShapeError::option_value);
      needed = AxisMap{settings.map, {.input = 0, .output = before + after, .padding = before}}
                   .shortest_input();
    }
    if (dim.is_static() && dim.offset < needed) return refuse(ShapeError::padding);
    result.shape.dims[axis] = dim + fixed(before + after);
  }
  return result;
}

/// A slice or a pad that changes one axis by `change` cells, and begins at `start` in the longer.
template <class Op>
constexpr Value restripe(Value x, int axis, Index start, Index change) {
  if (change == 0) return x;
  Shape shape = x.shape();
  shape.dims[axis] = shape.dims[axis] + fixed(change);
  return emit<Op>(x.intern(shape), {axis, fixed(start), 1}, x);
}

constexpr Value pad(Value x, const Settings& settings) {
  const int rank = x.rank();
  for (int axis = rank - 1; axis >= 0; --axis) {
    const Index before = margin_before(settings, rank, axis);
    const Index after = margin_after(settings, rank, axis);
    if (!settings.has(option::pad_mode)) {
      x = restripe<Slice>(x, axis, cropped(before), -cropped(before) - cropped(after));
      x = restripe<Pad>(x, axis, cropped(-before), cropped(-before) + cropped(-after));
    } else if (before != 0 || after != 0) {
      x = map_axis(x, axis, x.shape().dims[axis] + fixed(before + after),
                   {settings.map, {.padding = before}});
    }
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
    if (margin_before(settings, to.rank, axis) == 0 && margin_after(settings, to.rank, axis) == 0) {
      changed.dims[axis] = fixed(1);
    }
  }
  const Value inside = broadcast(constant(x.graph, DType::boolean, 1), x.intern(changed));
  return select(pad(inside, settings), padded, value);
}

}  // namespace etch::detail::dsl
