// Scaled dot-product attention.
#pragma once

#include <etch/dsl/formulas/statistics.hpp>

namespace etch::detail::dsl {

constexpr Outcome masked_attention_rule(const Shape& query, const Shape& key, const Shape& value,
                                        const Shape& mask, const Settings& settings) {
  if (!settings.only(option::causal | option::scale)) return refuse(ShapeError::option);
  if (query.rank < 2 || key.rank < 2 || value.rank < 2) return refuse(ShapeError::rank);
  const Outcome scores = matmul_rule(query, transpose_rule(key, {2, {-1, -2}}).shape);
  if (scores.error != ShapeError::none) return scores;
  if (broadcast_rule(scores.shape, mask).shape != scores.shape) return refuse(ShapeError::mask);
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

/// The lowest finite number. Hidden scores become this, so that a mask itself makes no infinity.
constexpr Value lowest(Value like) { return number(like, facts_of(like.type()).lowest); }

/// Weights that are all 0 give zeros.
constexpr Value weighted_mean(Value weights, Value value) {
  const Value total = sum(weights, 1U << (weights.rank() - 1));
  return matmul(weights * (1 / select(equal(total, number(total, 0)), number(total, 1), total)),
                value);
}

/// A query whose scores are all minus infinity gives zeros, as in PyTorch, and not hidden values.
constexpr Value attention(Value query, Value key, Value value, const Settings& settings) {
  Value scores = attention_scores(query, key, settings);
  if (settings.has(option::causal)) scores = select(causal_mask(scores), scores, lowest(scores));
  const Value top = peak(scores, 1U << (scores.rank() - 1));
  return weighted_mean(unary<Exp>(scores - zero_where(less_equal(top, lowest(top)), top)), value);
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
  scores = select(visible, scores, lowest(scores));
  const Value top = peak(scores, 1U << (scores.rank() - 1));
  return weighted_mean(only_where(visible, unary<Exp>(scores - top)), value);
}

}  // namespace etch::detail::dsl
