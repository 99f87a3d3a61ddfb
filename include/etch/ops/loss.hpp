// The losses. Each gives the mean, unless its option is `ReduceSum` or `ReduceNone`.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/losses.hpp>
#include <etch/options.hpp>

namespace etch {

namespace detail {

/// `Own` is the option that the loss takes beside its reduction.
template <auto Op, option::Kind Own, class Input, class Target, class... Options>
constexpr auto check_loss() {
  using Types = decltype(check_elements<Domain::real, Input, Target>());
  using Rule =
      Infer<dsl::pointwise_loss_rule<Own>, ShapeOf<Input>, ShapeOf<Target>, SettingsOf<Options...>>;
  static_assert(Rule::avoids(ShapeError::option),
                "etch: a loss takes one of ReduceMean, ReduceSum and ReduceNone; huber_loss also "
                "Delta, and kl_div also LogTarget and ReduceBatchMean");
  static_assert(Rule::avoids(ShapeError::option_value), "huber_loss: Delta must be above 0");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "etch: the loss needs a target of the input's shape");
  return CheckedLike<Input, ResultShape<Rule, Types>, Op, SettingsOf<Options...>>{};
}

template <class Logits, class Target, class... Options>
constexpr auto check_cross_entropy() {
  using Scores = decltype(check_elements<Domain::real, Logits>());
  using Labels = decltype(check_elements<Scores::value ? Domain::index : Domain::any, Target>());
  using Rule =
      Infer<dsl::cross_entropy_rule, ShapeOf<Logits>, ShapeOf<Target>, SettingsOf<Options...>>;
  static_assert(Rule::avoids(ShapeError::option),
                "cross_entropy: it takes IgnoreIndex, LabelSmoothing and one of ReduceMean, "
                "ReduceSum and ReduceNone");
  static_assert(Rule::avoids(ShapeError::option_value),
                "cross_entropy: LabelSmoothing is from 0 to 1");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "cross_entropy: logits [batch, classes, ...] need a target [batch, ...]");
  return CheckedLike<Logits, ResultShape<Rule, Scores, Labels>, dsl::cross_entropy,
                     SettingsOf<Options...>>{};
}

template <class Scores, class Target, class... Options>
constexpr auto check_nll_loss() {
  using Given = SettingsOf<Options...>;
  using Reals = decltype(check_elements<Domain::real, Scores>());
  using Labels = decltype(check_elements<Reals::value ? Domain::index : Domain::any, Target>());
  using Rule = Infer<dsl::cross_entropy_rule, ShapeOf<Scores>, ShapeOf<Target>, Given>;
  constexpr bool known =
      Rule::avoids(ShapeError::option) && !Given::value.has(option::label_smoothing);
  static_assert(known,
                "nll_loss: it takes IgnoreIndex and one of ReduceMean, ReduceSum and ReduceNone");
  static_assert(Rule::avoids(ShapeError::mismatch),
                "nll_loss: scores [batch, classes, ...] need a target [batch, ...]");
  return CheckedLike<Scores, ResultShape<Rule, Reals, Labels>, dsl::nll_loss, Given>{};
}

}  // namespace detail

/// The squared error.
template <class... Options, Expression X, Expression Target>
constexpr auto mse_loss(const X& x, const Target& target) {
  using namespace detail;
  return make(check_loss<dsl::mse_loss, option::reduction, Spec<X>, Spec<Target>, Options...>(), x,
              target);
}

/// The absolute error.
template <class... Options, Expression X, Expression Target>
constexpr auto l1_loss(const X& x, const Target& target) {
  using namespace detail;
  return make(check_loss<dsl::l1_loss, option::reduction, Spec<X>, Spec<Target>, Options...>(), x,
              target);
}

/// Half the squared error up to `Delta`, and a line from there on.
template <class... Options, Expression X, Expression Target>
constexpr auto huber_loss(const X& x, const Target& target) {
  using namespace detail;
  return make(check_loss<dsl::huber_loss, option::delta, Spec<X>, Spec<Target>, Options...>(), x,
              target);
}

/// The divergence of log-probabilities `x` from the probabilities `target`. Further options:
/// `LogTarget`, and `ReduceBatchMean`, which gives its mathematical value for each sample.
template <class... Options, Expression X, Expression Target>
constexpr auto kl_div(const X& x, const Target& target) {
  using namespace detail;
  return make(check_loss<dsl::kl_div, option::log_target, Spec<X>, Spec<Target>, Options...>(), x,
              target);
}

/// The binary cross-entropy between sigmoid(logits) and probabilities.
template <class... Options, Expression X, Expression Target>
constexpr auto bce_with_logits(const X& logits, const Target& target) {
  using namespace detail;
  return make(
      check_loss<dsl::bce_with_logits, option::reduction, Spec<X>, Spec<Target>, Options...>(),
      logits, target);
}

/// The cross-entropy between logits [batch, classes, ...] and int64 labels [batch, ...]. A label
/// out of range throws. Further options: `IgnoreIndex`, `LabelSmoothing`.
template <class... Options, Expression X, Expression Labels>
constexpr auto cross_entropy(const X& logits, const Labels& labels) {
  using namespace detail;
  return make(check_cross_entropy<Spec<X>, Spec<Labels>, Options...>(), logits, labels);
}

/// As `cross_entropy`, of log-probabilities. Further option: `IgnoreIndex`.
template <class... Options, Expression X, Expression Labels>
constexpr auto nll_loss(const X& scores, const Labels& labels) {
  using namespace detail;
  return make(check_nll_loss<Spec<X>, Spec<Labels>, Options...>(), scores, labels);
}

}  // namespace etch
