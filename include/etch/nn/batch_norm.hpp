#pragma once

#include <etch/dsl/formulas/layers.hpp>
#include <etch/nn/init.hpp>
#include <etch/nn/mode.hpp>
#include <etch/ops/pointwise.hpp>

namespace etch {

namespace detail {

template <class Input, class Weight, class Mode>
constexpr auto check_batch_norm() {
  using Types = decltype(check_elements<Domain::real, Input, Weight>());
  using Rule = Infer<dsl::batch_norm_rule, ShapeOf<Input>, ShapeOf<Weight>>;
  constexpr bool mode = requires { Mode::is_training; };
  static_assert(mode, "BatchNorm: after its input it needs a mode, nn::training or nn::inference");
  static_assert(Rule::avoids(Fault::rank), "BatchNorm: it needs an input [batch, channels, ...]");
  static_assert(Rule::avoids(Fault::channels), "BatchNorm: the input's axis 1 is not the channels");
  return ResultShape<Rule, Types, std::bool_constant<mode>>{};
}

}  // namespace detail

namespace nn {

/// Normalises each channel of [batch, channels, ...]. Options: `Eps`, `Momentum`, `double`.
/// A training batch with fewer than two values per channel leaves `running_var` as it was.
template <int Channels, class... Options>
struct BatchNorm {
 private:
  using Settings = detail::SettingsOf<Options...>;
  static constexpr bool known = Settings::value.only(
      detail::option::eps | detail::option::momentum | detail::option::element_type);
  static_assert(known, "BatchNorm: it takes the options Eps, Momentum and double, each once");
  using Vector = Tensor<detail::LayerElement<Options...>, Channels>;
  using Each = detail::ShapeOf<Vector>;

  template <class Shape, auto Function, class... Parameters>
  using Op = detail::CheckedLike<Vector, Shape, Function, Parameters...>;

 public:
  ETCH_MODULE(BatchNorm, (Vector, weight), (Vector, bias), (State<Vector>, running_mean),
              (State<Vector>, running_var), (State<Scalar<std::int64_t>>, num_batches_tracked));

  void init(Rng& /*rng*/) {
    weight = ones<Vector>();
    running_var = ones<Vector>();
  }

  template <Expression X, class Mode = detail::Absent>
  constexpr auto operator()(const X& x, Mode /*mode*/ = {}) const {
    using namespace detail;
    using Shape = decltype(check_batch_norm<Spec<X>, Vector, Mode>());
    constexpr bool reads_only = !Shape::valid || std::is_same_v<Mode, Inference>;
    static_assert(reads_only, "BatchNorm: training updates the module, so it must not be const");
    return make(Op<Shape, dsl::normalise, Settings>{}, x, running_mean, running_var, weight, bias);
  }

  template <Expression X, class Mode>
    requires Mode::is_training
  constexpr auto operator()(const X& input, Mode /*mode*/) {
    using namespace detail;
    using Shape = decltype(check_batch_norm<Spec<X>, Vector, Mode>());
    using Statistic = std::conditional_t<Shape::valid, Each, InvalidExtents>;
    const Spec<X> x = input;
    const Vector centre = make(Op<Statistic, dsl::batch_mean, Each>{}, x);
    const Vector spread = make(Op<Statistic, dsl::batch_variance>{}, x, centre);
    running_mean = make(Op<Statistic, dsl::running_mean, Settings>{}, running_mean, x, centre);
    running_var = make(Op<Statistic, dsl::running_variance, Settings>{}, running_var, x, spread);
    num_batches_tracked += 1;
    return make(Op<Shape, dsl::normalise, Settings>{}, x, centre, spread, weight, bias);
  }
};

}  // namespace nn

}  // namespace etch
