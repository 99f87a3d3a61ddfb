// Sorting finds positions, and a gather takes the values from them. So its derivative is a
// gather's.
#pragma once

#include <etch/dsl/graph/settings.hpp>
#include <etch/dsl/primitives/indexing.hpp>

namespace etch::detail::dsl {

struct SortOrder {
  Index axis;
  WideBool descending;
};

/// For each line along an axis, the positions of its first elements in order: as many as the result
/// has room for.
struct Argsort : Primitive<Kind::kernel, Derivative::none, SortOrder> {
  static constexpr const char* name = "argsort";

  static constexpr Value batch(const Batch& b) { return batch_along_axis<SortOrder>(b); }
  static void describe(auto& text, const SortOrder& order) {
    text.setting("axis", order.axis);
    if (order.descending) text.word("descending");
  }
  static Misfit misfit(const Shape& operand, const Shape& result, const SortOrder& order,
                       const auto& size_of) {
    const bool fits = size_of(result.dims[order.axis]) <= size_of(operand.dims[order.axis]);
    return {fits ? nullptr : "topk"};
  }
};

constexpr Outcome sort_rule(const Shape& from, const Numbers& axis, const Settings& settings) {
  if (!has_axis(from, axis.items[0])) return refuse(ShapeError::axis);
  return settings.only(option::descending) ? accept(from) : refuse(ShapeError::option);
}

constexpr Outcome topk_rule(Shape from, const Numbers& axis, const Shape& count,
                            const Settings& settings) {
  if (!has_axis(from, axis.items[0])) return refuse(ShapeError::axis);
  if (!settings.only(option::smallest)) return refuse(ShapeError::option);
  Dim& length = from.dims[axis_of(from.rank, axis.items[0])];
  const Dim& k = count.dims[0];
  if (k.is_static() && (k.offset < 0 || (length.is_static() && length.offset < k.offset))) {
    return refuse(ShapeError::option_value);
  }
  length = k;
  return accept(from);
}

template <bool Descending>
constexpr Value sorted_positions(Value x, const Numbers& axis, const Shape& result) {
  return emit<Argsort>(DType::i64, x.intern(result), {axis_of(x.rank(), axis.items[0]), Descending},
                       x);
}

/// A gather whose positions need no check.
constexpr Value values_at(Value x, Value positions, const Numbers& axis) {
  return emit<Gather>(positions.shape_id(), axis_of(x.rank(), axis.items[0]), x, positions);
}

}  // namespace etch::detail::dsl
