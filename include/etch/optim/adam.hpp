#pragma once

#include <etch/module.hpp>
#include <etch/ops/pointwise.hpp>

namespace etch::optim {

/// Adam's hyperparameters, with PyTorch's names and defaults.
struct AdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  /// Added to the gradient, times the parameter.
  double weight_decay = 0;
};

/// Adam (Kingma and Ba, 2015) for a tree of type `Module`. It is a tree itself, so a
/// hyperparameter may be assigned between steps.
template <class Module>
struct Adam {
  ETCH_MODULE(Adam, (Scalar<double>, lr), (std::array<Scalar<double>, 2>, betas),
              (Scalar<double>, eps), (Scalar<double>, weight_decay), (Scalar<std::int64_t>, steps),
              (Module, exp_avg), (Module, exp_avg_sq));

  constexpr Adam() : Adam(AdamOptions{}) {}
  constexpr explicit Adam(AdamOptions options)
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

  /// Moves each parameter of `module` against its gradient.
  constexpr void step(Module& module, const Module& gradients) {
    steps += 1;
    const Scalar<double> count = cast<double>(steps);
    const Scalar<double> step_size = lr / (1 - pow(betas[0], count));
    const Scalar<double> unbias = rsqrt(1 - pow(betas[1], count));
    const Scalar<double> rate1 = 1 - betas[0];  // in double, since 1 - 0.999F is off by 1e-5
    const Scalar<double> rate2 = 1 - betas[1];
    const auto update = [&]<class X>(X& parameter, const X& slope, X& mean, X& mean_square) {
      using T = typename X::Element;
      const X gradient = slope + cast<T>(weight_decay) * parameter;
      mean += cast<T>(rate1) * (gradient - mean);
      mean_square = cast<T>(betas[1]) * mean_square + cast<T>(rate2) * square(gradient);
      parameter -= cast<T>(step_size) * mean / (sqrt(mean_square) * cast<T>(unbias) + cast<T>(eps));
    };
    for_each_parameter(update, module, gradients, exp_avg, exp_avg_sq);
  }
};

}  // namespace etch::optim
