// What an attention node means, and its derivatives as ordinary ops. These store the scores, and
// serve forward mode, a mask's gradient and the higher orders.
#pragma once

#include <etch/dsl/primitives/indexing.hpp>
#include <etch/dsl/primitives/matmul.hpp>
#include <etch/dsl/primitives/reduction.hpp>
#include <etch/dsl/primitives/rounding.hpp>
#include <etch/kernels/scramble.hpp>

namespace etch::detail::dsl {

/// (key, position) to a random-looking number below 2^32.
struct Scramble : Stepped<Domain::index> {
  static constexpr const char* name = "scramble";
  ETCH_KERNEL static auto apply(const auto& key, const auto& position) {
    return math::convert<std::int64_t>(
        math::scramble(math::convert<std::uint32_t>(key), math::convert<std::uint32_t>(position)));
  }
};

/// The first operands are the query [..., heads, queries, depth], the key [..., key heads, keys,
/// depth] and the value [..., key heads, keys, width], all with the same leading axes. Those that
/// the flags add follow in this order, and broadcast to the scores.
struct AttentionForm {
  WideBool masked;     // a bool or a real mask
  WideBool drops;      // a key of `Scramble` for each query, and the probability
  WideBool continues;  // how many keys come before the first query's own
  WideBool causal;
  WideBool scaled;  // by `scale_bits`, a double, and not by 1 / sqrt(depth)
  Index scale_bits;
  Dim key_heads;

  static constexpr int mask = 3;
  [[nodiscard]] constexpr int dropout_keys() const { return mask + (masked ? 1 : 0); }
  [[nodiscard]] constexpr int probability() const { return dropout_keys() + 1; }
  [[nodiscard]] constexpr int past() const { return dropout_keys() + (drops ? 2 : 0); }
  [[nodiscard]] constexpr int operand_count() const { return past() + (continues ? 1 : 0); }
  [[nodiscard]] constexpr double scale() const { return std::bit_cast<double>(scale_bits); }
};

/// With P the softmax of the scores S, the result is drop(P) V. A change dS gives
/// dP = P (dS - sum(P dS)), and that map is its own transpose.
class AttentionFormula {
 public:
  constexpr AttentionFormula(Value call, const AttentionForm& form)
      : call_(call),
        form_(form),
        query_(call.operand(0)),
        key_(for_each_head(call.operand(1))),
        value_(for_each_head(call.operand(2))),
        scale_(form.scaled ? number(query_, form.scale())
                           : unary<Rsqrt>(element_count(query_, last_axis()))),
        weights_(softmax_of(matrix_product(query_, transpose_matrices(key_)) * scale_)) {}

  /// The result's tangent, for the tangent `d` of operand `k`.
  [[nodiscard]] constexpr Value tangent(int k, Value d) const {
    if (k == 2) return matrix_product(dropped(weights_), for_each_head(d));
    if (k == 0) d = matrix_product(d, transpose_matrices(key_)) * scale_;
    if (k == 1) d = matrix_product(query_, transpose_matrices(for_each_head(d))) * scale_;
    return matrix_product(dropped(through_softmax(d)), value_);
  }

  /// The cotangent of operand `k`, for the result's `d`.
  [[nodiscard]] constexpr Value cotangent(int k, Value d) const {
    if (k == 2) return by_key_head(k, matrix_product(transpose_matrices(dropped(weights_)), d));
    const Value scores = through_softmax(dropped(matrix_product(d, transpose_matrices(value_))));
    if (k == 0) return matrix_product(scores, key_) * scale_;
    if (k == 1) return by_key_head(k, matrix_product(transpose_matrices(scores), query_) * scale_);
    return scores;
  }

 private:
  [[nodiscard]] constexpr AxisSet last_axis() const { return 1U << (call_.rank() - 1); }
  [[nodiscard]] constexpr int head_axis() const { return call_.rank() - 3; }
  [[nodiscard]] constexpr Dim heads() const { return call_.shape().dims[head_axis()]; }

  /// 0, 1, 2, ... along the axis `from_end` of `like`.
  static constexpr Value positions(Value like, int from_end) {
    Shape shape{1, {like.shape().dims[like.rank() - from_end]}};
    while (shape.rank < from_end) shape.push(fixed(1));
    return iota(like.graph, DType::i64, shape);
  }

  /// The key head that each head reads, in this shape.
  [[nodiscard]] constexpr Value key_head_numbers(ListId shape) const {
    const auto count = [this](const Dim& dim) {
      return extent_value(call_.graph, DType::i64, dim);
    };
    const Value group = binary<FloorDivide>(count(heads()), count(form_.key_heads));
    return broadcast(binary<FloorDivide>(positions(call_, 3), group), shape);
  }

  [[nodiscard]] constexpr Value for_each_head(Value x) const {
    if (form_.key_heads == heads()) return x;
    Shape shape = x.shape();
    shape.dims[head_axis()] = heads();
    return emit<Gather>(x.intern(shape), head_axis(), x, key_head_numbers(x.intern(shape)));
  }

  [[nodiscard]] constexpr Value by_key_head(int k, Value x) const {
    if (form_.key_heads == heads()) return x;
    return emit<ScatterAdd>(call_.operand(k).shape_id(), head_axis(), x,
                            key_head_numbers(x.shape_id()));
  }

  /// A query that sees no key has weights of 0. Hidden scores become the lowest finite number, so
  /// that a mask itself makes no infinity.
  [[nodiscard]] constexpr Value softmax_of(Value scores) const {
    const Value zero = number(scores, 0);
    Value visible = constant(scores.graph, DType::boolean, 1);
    if (form_.masked) visible = call_.operand(AttentionForm::mask);
    if (visible.type() != DType::boolean) {
      scores = scores + visible;
      visible = not_equal(visible, number(scores, -std::numeric_limits<double>::infinity()));
    }
    if (form_.causal) {
      Value last = positions(scores, 2);
      if (form_.continues) last = last + call_.operand(form_.past());
      visible = binary<And>(visible, less_equal(positions(scores, 1), last));
    }
    const Value lowest = number(scores, facts_of(scores.type()).lowest);
    scores = select(visible, scores, lowest);
    const Value top = binary<Maximum>(reduce(opcode<Max>, scores, last_axis()), lowest);
    const Value weights = only_where(visible, unary<Exp>(scores - stop_gradient(top)));
    const Value total = sum(weights, last_axis());
    return weights * (1 / select(equal(total, zero), number(total, 1), total));
  }

  [[nodiscard]] constexpr Value through_softmax(Value d) const {
    return weights_ * (d - sum(weights_ * d, last_axis()));
  }

  [[nodiscard]] constexpr Value dropped(Value x) const {
    if (!form_.drops) return x;
    const Value p = call_.operand(form_.probability());
    const Value bits = binary<Scramble>(call_.operand(form_.dropout_keys()), positions(x, 1));
    const Value gain = only_where(less(p, number(p, 1)), 1 / (1 - p));
    return zero_where(less(bits, cast(p * 0x1p32, DType::i64)), x * stop_gradient(gain));
  }

  Value call_;
  AttentionForm form_;
  Value query_;
  Value key_;  // these two have the query's heads
  Value value_;
  Value scale_;
  Value weights_;
};

}  // namespace etch::detail::dsl
