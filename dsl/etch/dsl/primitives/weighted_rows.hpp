// Weighted sums of a table's rows, and the transpose in the weights. The table is [rows, width],
// and the indices are [images, taps, points]. A negative one names a row of zeros, and none is too
// large.
#pragma once

#include <etch/dsl/primitives/indexing.hpp>

namespace etch::detail::dsl {

template <class Op>
constexpr Value on_rows(const Shape& shape, Value table, Value indices, Value other) {
  const Node node{
      opcode<Op>, table.type(), table.intern(shape), 0, {table.id, indices.id, other.id}};
  return {table.graph, table.graph->add(node)};
}

/// (table, indices, a weight for each) to [images, points, width].
constexpr Value weigh_rows(Value table, Value indices, Value weights) {
  const Shape shape = indices.shape();
  return on_rows<WeighRows>({3, {shape.dims[0], shape.dims[2], table.shape().dims[1]}}, table,
                            indices, weights);
}

/// (table, indices, values [images, points, width]) to each row's product with its point's values.
constexpr Value dot_rows(Value table, Value indices, Value values) {
  return on_rows<DotRows>(indices.shape(), table, indices, values);
}

/// The transpose of both in the table: adds each point's values, times its weights, at its indices.
constexpr Value spread_rows(Value table, Value indices, Value weights, Value values) {
  Shape columns = indices.shape();
  columns.push(fixed(1));
  Shape rows = columns;
  rows.dims[1] = fixed(1);
  rows.dims[3] = table.shape().dims[1];
  const Value zero = number(indices, 0);
  const Value terms = only_where(less_equal(zero, reshape(indices, columns)),
                                 reshape(weights, columns) * reshape(values, rows));
  return emit<AddRows>(table.shape_id(), {}, terms, binary<Maximum>(indices, zero));
}

struct WeighRows : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "weigh_rows";
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? spread_rows(y.operand(0), y.operand(1), y.operand(2), d)
                  : dot_rows(y.operand(0), y.operand(1), d);
  }
};

struct DotRows : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "dot_rows";
  static constexpr Value transpose(Value y, int k, Value d) {
    return k == 0 ? spread_rows(y.operand(0), y.operand(1), d, y.operand(2))
                  : weigh_rows(y.operand(0), y.operand(1), d);
  }
};

}  // namespace etch::detail::dsl
