// Adam and AdamW. An optimizer is a tree itself, so a hyperparameter may be assigned between steps.
#pragma once

#include <etch/detail/trace/optimizer.hpp>
#include <etch/ops/create.hpp>
#include <etch/optim/groups.hpp>

namespace etch {

namespace optim {

/// Adam's hyperparameters, with PyTorch's names and defaults.
struct AdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  /// Added to the gradient, times the parameter.
  double weight_decay = 0;
};

/// AdamW's hyperparameters, with PyTorch's names and defaults.
struct AdamWOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  /// Each step shrinks a parameter by this times `lr`, whatever its gradient.
  double weight_decay = 1e-2;
};

}  // namespace optim

namespace detail {

template <class Module, class Options>
struct AdamFamily {
 private:
  /// A number for each parameter, in the order of `for_each_parameter`.
  template <class T>
  using Each = Tensor<T, count_parameters<Owned<Module>>()>;

 public:
  ETCH_MODULE(AdamFamily, (Scalar<double>, lr), (std::array<Scalar<double>, 2>, betas),
              (Scalar<double>, eps), (Scalar<double>, weight_decay), (Scalar<std::int64_t>, steps),
              (Averages<Module>, exp_avg), (Averages<Module>, exp_avg_sq),
              (Each<std::int64_t>, skipped_steps), (Each<double>, lr_factors),
              (Each<double>, weight_decay_factors));

  static constexpr bool etch_starts_unsized = true;
  static constexpr int etch_usual_values_of_last[] = {0, 1, 1};  // which files leave out

  constexpr AdamFamily() : AdamFamily(Options{}) {}
  constexpr explicit AdamFamily(Options options)
      : lr(options.lr),
        betas{options.betas[0], options.betas[1]},
        eps(options.eps),
        weight_decay(options.weight_decay),
        exp_avg{},
        exp_avg_sq{},
        lr_factors(ones<Each<double>>()),
        weight_decay_factors(lr_factors) {
    set_to_zeros(Leaves<2 * leaf_count<Module>>(exp_avg, exp_avg_sq).all());
    const auto is_rate = [](double beta) { return beta >= 0 && beta < 1; };
    if (!(options.lr >= 0 && options.eps >= 0 && options.weight_decay >= 0) ||
        !is_rate(options.betas[0]) || !is_rate(options.betas[1])) {
      throw Error("Adam: lr, eps and weight_decay must be at least 0, and betas in [0, 1)");
    }
  }

  /// Scales `lr` and `weight_decay` for the parameters that pass `test(ParameterInfo)`. Throws if
  /// none does.
  template <class Test>
  void set_group(const Test& test, const optim::GroupOptions& options) {
    detail::set_group(Owned<Module>{}, test, options, lr_factors, weight_decay_factors);
  }

  /// Moves each parameter against its gradient. `parameters` is the module, or a `std::tie` of
  /// parts. One whose gradient is marked as unreached is left alone, with its moments, and the step
  /// does not count for it.
  template <class Parameters>
  constexpr void step(Parameters&& parameters, const Owned<Module>& gradients) {
    constexpr int count = leaf_count<Module>;
    const Leaves<count> slopes(gradients);
    steps += 1;
    Each<bool> skips;
    if (find_unreached(slopes.all(), Access::handle(skips), info_for<Each<bool>>()))
      skipped_steps += cast<std::int64_t>(skips);
    const Each<double> counts = maximum(cast<double>(steps - skipped_steps), 1);
    const Each<double> rates = lr * lr_factors;
    const Each<double> step_sizes = rates / (1 - pow(betas[0], counts));
    const Each<double> unbias = rsqrt(1 - pow(betas[1], counts));
    constexpr bool decoupled = std::is_same_v<Options, optim::AdamWOptions>;
    Each<double> decay = weight_decay * weight_decay_factors;
    if constexpr (decoupled) decay = 1 - rates * decay;
    if constexpr (decltype(check_step<Module, Parameters>())::value) {
      const Leaves<count> own(parameters);
      const Leaves<count> means(exp_avg);
      const Leaves<count> mean_squares(exp_avg_sq);
      const LeafRef* const trees[] = {own.refs, means.refs, mean_squares.refs};
      const auto update = [&]<class Stored>(Stored) {
        using T = Computed<Stored>;
        const auto as_element = [](const Scalar<double>& x) { return eval(cast<T>(x)); };
        // The rates are taken in double, since 1 - 0.999F is off by 1e-5.
        update_parameters<dsl::AdamRule<decoupled>, Stored>(
            trees, slopes.all(), eval(cast<T>(decay)), as_element(betas[0]),
            as_element(1 - betas[0]), as_element(betas[1]), as_element(1 - betas[1]),
            as_element(eps), eval(cast<T>(step_sizes)), eval(cast<T>(unbias)),
            eval(cast<T>(decay) != 0));
      };
      for_each_parameter_type<Owned<Module>>(update, ParameterTypes{});
    }
  }
};

}  // namespace detail

namespace optim {

/// Adam (Kingma and Ba, 2015) for a tree of type `Module`.
template <class Module>
using Adam = detail::AdamFamily<Module, AdamOptions>;

/// Adam with decoupled weight decay (Loshchilov and Hutter, 2019).
template <class Module>
using AdamW = detail::AdamFamily<Module, AdamWOptions>;

}  // namespace optim

}  // namespace etch
