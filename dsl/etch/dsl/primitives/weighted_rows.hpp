// Weighted sums of a table's rows, and their two transposes.
//
// The table is [rows, width]. The indices and their weights are [images, taps, points], and the
// values [images, points, width]. A negative index names a row of zeros, and none is too large.
// The indices are always the second operand.
#pragma once

#include <etch/dsl/graph/primitive.hpp>

namespace etch::detail::dsl {

template <class Op>
constexpr Value on_rows(ListId shape, Value first, Value indices, Value last) {
  return {first.graph,
          first.graph->add({opcode<Op>, first.type(), shape, 0, {first.id, indices.id, last.id}})};
}

/// The transpose of `y` in its operand `k`.
template <class Op>
constexpr Value rows_adjoint(Value y, int k, Value first, Value last) {
  return on_rows<Op>(y.operand(k).shape_id(), first, y.operand(1), last);
}

/// (table, indices, weights) to values.
struct WeighRows : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "weigh_rows";
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? rows_adjoint<SpreadRows>(y, k, d, y.operand(2))
                  : rows_adjoint<DotRows>(y, k, y.operand(0), d);
  }
};

/// (table, indices, values) to weights.
struct DotRows : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "dot_rows";
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? rows_adjoint<SpreadRows>(y, k, y.operand(2), d)
                  : rows_adjoint<WeighRows>(y, k, y.operand(0), d);
  }
};

/// (values, indices, weights) to a table.
struct SpreadRows : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "spread_rows";
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? rows_adjoint<WeighRows>(y, k, d, y.operand(2))
                  : rows_adjoint<DotRows>(y, k, d, y.operand(0));
  }
};

}  // namespace etch::detail::dsl
