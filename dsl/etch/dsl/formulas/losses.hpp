// The losses.
#pragma once

#include <etch/dsl/formulas/statistics.hpp>

namespace etch::detail::dsl {

constexpr Outcome loss_outcome(const Shape& unreduced, const Settings& settings) {
  return accept(settings.reduction == LossReduction::none ? unreduced : Shape{});
}

/// The shapes must be equal: broadcasting a target is nearly always a mistake.
template <option::Kind Own>
constexpr Outcome pointwise_loss_rule(const Shape& input, const Shape& target,
                                      const Settings& settings) {
  const bool per_sample = settings.reduction == LossReduction::batch_mean;
  if (!settings.only(option::reduction | Own) || (per_sample && Own != option::log_target))
    return refuse(ShapeError::option);
  if (!(settings.delta > 0)) return refuse(ShapeError::option_value);
  return input == target ? loss_outcome(input, settings) : refuse(ShapeError::mismatch);
}

constexpr int class_axis(int rank) { return rank == 1 ? 0 : 1; }

constexpr Outcome cross_entropy_rule(const Shape& logits, const Shape& target,
                                     const Settings& settings) {
  if (!settings.only(option::reduction | option::ignore_index | option::label_smoothing) ||
      settings.reduction == LossReduction::batch_mean) {
    return refuse(ShapeError::option);
  }
  if (settings.label_smoothing < 0 || settings.label_smoothing > 1)
    return refuse(ShapeError::option_value);
  if (logits.rank == 0 || reduced_shape(logits, 1U << class_axis(logits.rank), false) != target) {
    return refuse(ShapeError::mismatch);
  }
  return loss_outcome(target, settings);
}

constexpr Value total(Value x) { return sum_to(x, empty_list); }

constexpr Value reduce_loss(Value losses, const Settings& settings) {
  if (settings.reduction == LossReduction::none) return losses;
  if (settings.reduction == LossReduction::sum) return total(losses);
  return total(losses) /
         element_count(losses, settings.reduction == LossReduction::mean ? ~0U : 1U);
}

constexpr Value mse_loss(Value input, Value target, const Settings& settings) {
  const Value error = input - target;
  return reduce_loss(error * error, settings);
}

/// softplus(x) - x t, with softplus(x) as max(x, 0) + softplus(-|x|). Then neither the value nor
/// the slope cancels where the prediction is confident and right.
constexpr Value bce_with_logits(Value logits, Value target, const Settings& settings) {
  const Value negative = less(logits, number(logits, 0));
  const Value side = cast(unary<Not>(negative), logits.type());
  const Value tail = unary<Softplus>(select(negative, logits, -logits));
  return reduce_loss(logits * (side - target) + tail, settings);
}

constexpr Value l1_loss(Value input, Value target, const Settings& settings) {
  return reduce_loss(unary<Abs>(input - target), settings);
}

constexpr Value huber_loss(Value input, Value target, const Settings& settings) {
  const Value error = input - target;
  const Value size = unary<Abs>(error);
  const Value far = greater_equal(size, number(size, settings.delta));
  const Value near = zero_where(far, error);
  return reduce_loss(select(far, (size - settings.delta / 2) * settings.delta, near * near * 0.5),
                     settings);
}

/// The input is log-probabilities. Where the target is 0, its own logarithm counts as 0.
constexpr Value kl_div(Value input, Value target, const Settings& settings) {
  if (settings.has(option::log_target))
    return reduce_loss(unary<Exp>(target) * (target - input), settings);
  const Value logarithm =
      unary<Log>(select(equal(target, number(target, 0)), number(target, 1), target));
  return reduce_loss(target * (logarithm - input), settings);
}

/// `scores` are log-probabilities.
constexpr Value label_loss(Value scores, Value target, const Settings& settings, IndexRole role) {
  const int axis = class_axis(scores.rank());
  const Value labels = reshape(target, reduced_shape(scores.shape(), 1U << axis, true));
  const Value ignored = equal(labels, constant(labels.graph, DType::i64, settings.ignore_index));
  Value picked = gather_along(scores, zero_where(ignored, labels), axis, role);
  if (const double smoothing = settings.label_smoothing; smoothing > 0) {
    picked = picked * (1 - smoothing) + mean(scores, 1U << axis) * smoothing;
  }
  const Value losses = zero_where(ignored, -picked);
  if (settings.reduction == LossReduction::none) return reshape_to(losses, target.shape_id());
  if (settings.reduction == LossReduction::sum) return total(losses);
  return total(losses) / total(cast(unary<Not>(ignored), losses.type()));
}

constexpr Value nll_loss(Value scores, Value target, const Settings& settings) {
  return label_loss(scores, target, settings, IndexRole::nll_label);
}

constexpr Value cross_entropy(Value logits, Value target, const Settings& settings) {
  const Value scores = log_softmax_along(logits, 1U << class_axis(logits.rank()));
  return label_loss(scores, target, settings, IndexRole::class_label);
}

}  // namespace etch::detail::dsl
