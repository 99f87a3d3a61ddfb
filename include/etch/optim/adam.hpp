// Adam and AdamW. An optimizer is a tree itself, so a hyperparameter may be assigned between steps.
#pragma once

#include <etch/detail/trace/optimizer.hpp>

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
  /// A number for each parameter, in the order of `for_each_parameter`.
  template <class T>
  using Each = Tensor<T, count_parameters<Owned<Module>>()>;

  ETCH_MODULE(AdamFamily, (Scalar<double>, lr), (std::array<Scalar<double>, 2>, betas),
              (Scalar<double>, eps), (Scalar<double>, weight_decay), (Scalar<std::int64_t>, steps),
              (Owned<Module>, exp_avg), (Owned<Module>, exp_avg_sq),
              (Each<std::int64_t>, skipped_steps));

  static constexpr bool etch_starts_unsized = true;
  static constexpr bool etch_omits_last_if_zero = true;  // in files

  constexpr AdamFamily() : AdamFamily(Options{}) {}
  constexpr explicit AdamFamily(Options options)
      : lr(options.lr),
        betas{options.betas[0], options.betas[1]},
        eps(options.eps),
        weight_decay(options.weight_decay),
        exp_avg{},
        exp_avg_sq{} {
    set_to_zeros(Leaves<2 * leaf_count<Module>>(exp_avg, exp_avg_sq).all());
    const auto is_rate = [](double beta) { return beta >= 0 && beta < 1; };
    if (!(options.lr >= 0 && options.eps >= 0 && options.weight_decay >= 0) ||
        !is_rate(options.betas[0]) || !is_rate(options.betas[1])) {
      throw Error("Adam: lr, eps and weight_decay must be at least 0, and betas in [0, 1)");
    }
  }

  /// Moves each parameter against its gradient. `parameters` is the module, or a `std::tie` of
  /// parts. One whose gradient is marked as unreached is left alone, with its moments, and the step
  /// does not count for it.
  template <class Parameters>
  constexpr void step(Parameters&& parameters, const Owned<Module>& gradients) {
    steps += 1;
    if (Each<bool> skips; find_unreached(Leaves<leaf_count<Module>>(gradients).all(),
                                         Access::handle(skips), info_for<Each<bool>>())) {
      skipped_steps += cast<std::int64_t>(skips);
    }
    const Each<double> counts = maximum(cast<double>(steps - skipped_steps), 1);
    const Each<double> step_sizes = lr / (1 - pow(betas[0], counts));
    const Each<double> unbias = rsqrt(1 - pow(betas[1], counts));
    const Scalar<double> rate1 = 1 - betas[0];  // in double, since 1 - 0.999F is off by 1e-5
    const Scalar<double> rate2 = 1 - betas[1];
    Index position = -1;
    // NOLINTNEXTLINE(performance-unnecessary-value-param): Adam adds its decay to the copy.
    const auto update = [&]<class X>(X& parameter, X gradient, X& mean, X& mean_square) {
      using T = typename X::Element;
      ++position;
      const Update change(Access::handle(parameter), Access::handle(gradient));
      if (!change.may_apply()) return;
      change.size(Access::handle(mean));
      change.size(Access::handle(mean_square));
      if constexpr (std::is_same_v<Options, optim::AdamWOptions>) {
        change.assign<X>(parameter, parameter * cast<T>(1 - lr * weight_decay));
      } else {
        gradient = compute<dsl::add_scaled>(gradient, cast<T>(weight_decay), parameter);
      }
      change.assign(mean,
                    compute<dsl::next_mean>(mean, gradient, cast<T>(betas[0]), cast<T>(rate1)));
      change.assign(mean_square, compute<dsl::next_mean_square>(mean_square, gradient,
                                                                cast<T>(betas[1]), cast<T>(rate2)));
      change.assign(parameter, compute<dsl::adam_step>(
                                   parameter, mean, mean_square,
                                   element_at(eval(cast<T>(step_sizes)), position),
                                   element_at(eval(cast<T>(unbias)), position), cast<T>(eps)));
    };
    if constexpr (decltype(check_step<Module, Parameters>())::value) {
      for_each_parameter(update, parameters, gradients, exp_avg, exp_avg_sq);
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
