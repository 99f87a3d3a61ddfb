// Scaled dot-product attention.
#pragma once

#include <etch/dsl/formulas/statistics.hpp>

namespace etch::detail::dsl {

constexpr Outcome masked_attention_rule(const Shape& query, const Shape& key, const Shape& value,
                                        const Shape& mask, const Settings& settings) {
  if (!settings.only(option::causal | option::scale)) return refuse(Fault::option);
  if (query.rank < 2 || key.rank < 2 || value.rank < 2) return refuse(Fault::rank);
  const Outcome scores = matmul_rule(query, transpose_rule(key, {2, {-1, -2}}).shape);
  if (scores.fault != Fault::none) return scores;
  if (broadcast_rule(scores.shape, mask).shape != scores.shape) return refuse(Fault::mask);
  return matmul_rule(scores.shape, value);
}

constexpr Outcome attention_rule(const Shape& query, const Shape& key, const Shape& value,
                                 const Settings& settings) {
  return masked_attention_rule(query, key, value, {}, settings);
}

constexpr Value attention_scores(Value query, Value key, const Settings& settings) {
  const Value scale = settings.has(option::scale)
                          ? number(query, settings.scale)
                          : unary<Rsqrt>(element_count(query, 1U << (query.rank() - 1)));
  return matmul(query, transpose_matrices(key)) * scale;
}

/// Whether each query is at or after each key.
constexpr Value causal_mask(Value scores) {
  const Shape shape = scores.shape();
  const Value queries = iota(scores.graph, DType::i64, {2, {shape.dims[shape.rank - 2], fixed(1)}});
  const Value keys = iota(scores.graph, DType::i64, {1, {shape.dims[shape.rank - 1]}});
  return greater_equal(queries, keys);
}

/// Hidden scores become the lowest finite number, so that a mask itself makes no infinity.
constexpr Value hide(Value scores, Value visible) {
  const double lowest = scores.type() == DType::f32 ? double{std::numeric_limits<float>::lowest()}
                                                    : std::numeric_limits<double>::lowest();
  return select(visible, scores, number(scores, lowest));
}

constexpr Value attention(Value query, Value key, Value value, const Settings& settings) {
  Value scores = attention_scores(query, key, settings);
  if (settings.has(option::causal)) scores = hide(scores, causal_mask(scores));
  return matmul(softmax(scores, {1, {-1}}), value);
}

/// A query that may see no key gives zeros, as in PyTorch.
constexpr Value masked_attention(Value query, Value key, Value value, Value mask,
                                 const Settings& settings) {
  Value scores = attention_scores(query, key, settings);
  Value visible = mask;
  if (mask.type() != DType::boolean) {
    visible = not_equal(mask, number(mask, -std::numeric_limits<double>::infinity()));
    scores = scores + mask;
  }
  if (settings.has(option::causal)) visible = binary<And>(visible, causal_mask(scores));
  scores = hide(scores, visible);
  const AxisSet keys = 1U << (scores.rank() - 1);
  const Value weights = only_where(visible, unary<Exp>(scores - peak(scores, keys)));
  const Value total = sum(weights, keys);
  return matmul(weights / select(equal(total, number(total, 0)), number(total, 1), total), value);
}

}  // namespace etch::detail::dsl
