// What a primitive's batching rule is given. `vmap` calls it where some operand has a batch axis,
// which is axis 0.
#pragma once

#include <etch/dsl/graph/views.hpp>

namespace etch::detail::advice {

// Not constexpr, so a call stops the tracing, and the compiler's message quotes it.
inline void inside_vmap_and_scan_a_value_has_at_most_7_axes() {}

}  // namespace etch::detail::advice

namespace etch::detail::dsl {

/// The shape of `x` behind a new axis, and behind as many axes of 1 as give it `rank` others.
constexpr ListId with_leading_axis(Value x, const Dim& extent, int rank) {
  if (rank == max_rank) advice::inside_vmap_and_scan_a_value_has_at_most_7_axes();
  const Shape own = x.shape();
  Shape shape{1, {extent}};
  for (int axis = own.rank - rank; axis < own.rank; ++axis)
    shape.push(axis < 0 ? fixed(1) : own.dims[axis]);
  return x.intern(shape);
}

constexpr ListId with_leading_axis(Value x, const Dim& extent) {
  return with_leading_axis(x, extent, x.rank());
}

struct Batch {
  Value y;                 // the node, as it is for one sample
  const NodeId* operands;  // what its operands have become
  int count;
  Dim size;

  constexpr Value operator[](int k) const { return {y.graph, k < count ? operands[k] : no_node}; }

  /// Whether operand `k` has the batch axis.
  [[nodiscard]] constexpr bool has(int k) const { return (*this)[k].rank() > y.operand(k).rank(); }

  /// The result's.
  [[nodiscard]] constexpr ListId shape() const { return with_leading_axis(y, size); }

  /// Operand `k` with the batch axis, along which it may be the same.
  [[nodiscard]] constexpr Value full(int k) const {
    return k >= count || has(k) ? (*this)[k]
                                : broadcast((*this)[k], with_leading_axis(y.operand(k), size));
  }

  /// Operand `k`, such that it broadcasts to the result.
  [[nodiscard]] constexpr Value aligned(int k) const {
    if (k >= count || !has(k)) return (*this)[k];
    return reshape_to((*this)[k], with_leading_axis(y.operand(k), size, y.rank()));
  }

  /// The node with another shape and other parameters, on up to three operands.
  [[nodiscard]] constexpr Value node(ListId shape, Index attribute, Value a, Value b = {},
                                     Value c = {}) const {
    return {y.graph, y.graph->add({y.op(), y.type(), shape, attribute, {a.id, b.id, c.id}})};
  }
};

/// The rule of a node that has the shape of its first operand, whatever the second has.
constexpr Value batch_like_first(const Batch& b) {
  return b.node(b[0].shape_id(), b.y.attribute(), b[0], b[1]);
}

}  // namespace etch::detail::dsl
