// Scaled dot-product attention: its shapes, and its operands as the primitive takes them.
#pragma once

#include <etch/dsl/formulas/statistics.hpp>

namespace etch::detail::dsl {

constexpr Dim heads_of(const Shape& shape) {
  return shape.rank < 3 ? fixed(1) : shape.dims[shape.rank - 3];
}

/// A key's or a value's shape, with the query's heads if its own each serve several of those. A
/// call checks run-time ones, unless their axis is the first, and so more likely a batch.
constexpr Shape with_heads_of(const Shape& query, Shape shape) {
  const Dim heads = heads_of(query);
  const Dim own = heads_of(shape);
  if (own.is(1) || heads.is(1)) return shape;
  const bool groups = heads.is_static() && own.is_static()
                          ? own.offset > 0 && heads.offset > 0 && heads.offset % own.offset == 0
                          : query.rank > 3 && shape.rank > 3;
  if (groups) shape.dims[shape.rank - 3] = heads;
  return shape;
}

constexpr Outcome masked_attention_rule(const Shape& query, const Shape& key, const Shape& value,
                                        const Shape& mask, const Settings& settings) {
  if (!settings.only(option::causal | option::scale)) return refuse(ShapeError::option);
  if (query.rank < 2 || key.rank < 2 || value.rank < 2) return refuse(ShapeError::rank);
  const Outcome scores =
      matmul_rule(query, transpose_rule(with_heads_of(query, key), {2, {-1, -2}}).shape);
  if (scores.error != ShapeError::none) return scores;
  if (broadcast_rule(scores.shape, mask).shape != scores.shape) return refuse(ShapeError::mask);
  if (heads_of(key) != heads_of(value) && !heads_of(key).is(1) && !heads_of(value).is(1))
    return refuse(ShapeError::broadcast);
  return matmul_rule(scores.shape, with_heads_of(query, value));
}

constexpr Outcome attention_rule(const Shape& query, const Shape& key, const Shape& value,
                                 const Settings& settings) {
  return masked_attention_rule(query, key, value, {}, settings);
}

/// What attention may take besides the query, the key and the value.
struct AttentionExtras {
  Value mask = {};
  Value chance = {};  // of dropout: a double in [0, 1), which decides all the weights
  Value probability = {};
  Value past = {};
};

constexpr Value attend(Value query, Value key, Value value, const AttentionExtras& extras,
                       const Settings& settings) {
  const Shape result = attention_rule(query.shape(), key.shape(), value.shape(), settings).shape;
  const Shape whole = result.rank > 2 ? result : unsqueeze_rule(result, {1, {0}}).shape;
  const int rank = whole.rank;
  Dim key_heads = heads_of((heads_of(key.shape()).is(1) ? value : key).shape());
  // The kernels need a query's head for each of the key's, and an axis that broadcasts may be
  // empty.
  if (key_heads.is(1) && (!heads_of(whole).is_static() || heads_of(whole).is(0)))
    key_heads = heads_of(whole);
  const AttentionForm form{extras.mask.id != no_node,
                           extras.chance.id != no_node,
                           extras.past.id != no_node,
                           settings.has(option::causal),
                           settings.has(option::scale),
                           std::bit_cast<Index>(settings.scale),
                           key_heads};
  Vector<NodeId> operands;
  for (const Value x : {query, key, value}) {
    Shape shape = whole;
    if (operands.size > 0) shape.dims[rank - 3] = form.key_heads;
    for (int back = 1; back <= 2; ++back) shape.dims[rank - back] = x.shape().dims[x.rank() - back];
    operands.push(broadcast(product_operand(x), x.intern(shape)).id);
  }
  if (form.masked) operands.push(extras.mask.id);
  Shape rows = whole;
  if (form.drops) {
    rows.dims[rank - 1] = fixed(1);
    const Value seed = cast(extras.chance * 0x1p32, DType::i64);
    operands.push(binary<Scramble>(seed, iota(query.graph, DType::i64, rows)).id);
    operands.push(extras.probability.id);
  }
  if (form.continues) operands.push(extras.past.id);
  const Node node{opcode<Attention>,
                  query.type(),
                  query.intern(whole),
                  store_parameters(query.graph->pool, form),
                  {}};
  const Value call = shared_call(query.graph, node, operands);
  rows.dims[rank - 1] = fixed(2);
  add_result(call, 1, query.type(), query.intern(rows));
  return reshape(product_result(call), result);
}

constexpr Value attention(Value query, Value key, Value value, const Settings& settings) {
  return attend(query, key, value, {}, settings);
}

constexpr Value masked_attention(Value query, Value key, Value value, Value mask,
                                 const Settings& settings) {
  return attend(query, key, value, {.mask = mask}, settings);
}

constexpr Value dropping_attention(Value query, Value key, Value value, Value chance,
                                   Value probability, const Settings& settings) {
  return attend(query, key, value, {.chance = chance, .probability = probability}, settings);
}

constexpr Value masked_dropping_attention(Value query, Value key, Value value, Value mask,
                                          Value chance, Value probability,
                                          const Settings& settings) {
  return attend(query, key, value, {mask, chance, probability}, settings);
}

/// Query `i` sees the keys up to `past + i`.
constexpr Value continued_attention(Value query, Value key, Value value, Value past,
                                    Settings settings) {
  settings.given = settings.given | option::causal;
  return attend(query, key, value, {.past = past}, settings);
}

}  // namespace etch::detail::dsl
