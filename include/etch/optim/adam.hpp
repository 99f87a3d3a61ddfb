// Adam and AdamW. An optimizer is a tree itself, so a hyperparameter may be assigned between steps.
#pragma once

#include <etch/detail/optimizer.hpp>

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
  ETCH_MODULE(AdamFamily, (Scalar<double>, lr), (std::array<Scalar<double>, 2>, betas),
              (Scalar<double>, eps), (Scalar<double>, weight_decay), (Scalar<std::int64_t>, steps),
              (Owned<Module>, exp_avg), (Owned<Module>, exp_avg_sq));

  constexpr AdamFamily() : AdamFamily(Options{}) {}
  constexpr explicit AdamFamily(Options options)
      : lr(options.lr),
        betas{options.betas[0], options.betas[1]},
        eps(options.eps),
        weight_decay(options.weight_decay),
        exp_avg{},
        exp_avg_sq{} {
    const auto is_rate = [](double beta) { return beta >= 0 && beta < 1; };
    if (!(options.lr >= 0 && options.eps >= 0 && options.weight_decay >= 0) ||
        !is_rate(options.betas[0]) || !is_rate(options.betas[1])) {
      throw Error("Adam: lr, eps and weight_decay must be at least 0, and betas in [0, 1)");
    }
  }

  /// Moves each parameter against its gradient. `parameters` is the module, or a `std::tie` of
  /// parts.
  template <class Parameters>
  constexpr void step(Parameters&& parameters, const Owned<Module>& gradients) {
    steps += 1;
    const Scalar<double> count = cast<double>(steps);
    const Scalar<double> step_size = lr / (1 - pow(betas[0], count));
    const Scalar<double> unbias = rsqrt(1 - pow(betas[1], count));
    const Scalar<double> rate1 = 1 - betas[0];  // in double, since 1 - 0.999F is off by 1e-5
    const Scalar<double> rate2 = 1 - betas[1];
    // NOLINTNEXTLINE(performance-unnecessary-value-param): Adam adds its decay to the copy.
    const auto update = [&]<class X>(X& parameter, X gradient, X& mean, X& mean_square) {
      using T = typename X::Element;
      if constexpr (std::is_same_v<Options, optim::AdamWOptions>) {
        parameter *= cast<T>(1 - lr * weight_decay);
      } else {
        gradient += cast<T>(weight_decay) * parameter;
      }
      mean += cast<T>(rate1) * (gradient - mean);
      mean_square = cast<T>(betas[1]) * mean_square + cast<T>(rate2) * square(gradient);
      parameter -= cast<T>(step_size) * mean / (sqrt(mean_square) * cast<T>(unbias) + cast<T>(eps));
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
