#pragma once

#include <etch/detail/optimizer.hpp>

namespace etch::optim {

/// SGD's hyperparameters, with PyTorch's names and defaults.
struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  /// Added to the gradient, times the parameter.
  double weight_decay = 0;
  bool nesterov = false;
};

/// Stochastic gradient descent for a tree of type `Module`. It is a tree itself, so a
/// hyperparameter may be assigned between steps.
template <class Module>
struct SGD {
  ETCH_MODULE(SGD, (Scalar<double>, lr), (Scalar<double>, momentum), (Scalar<double>, weight_decay),
              (Scalar<bool>, nesterov), (detail::Owned<Module>, momentum_buffer));

  constexpr SGD() : SGD(SGDOptions{}) {}
  constexpr explicit SGD(SGDOptions options)
      : lr(options.lr),
        momentum(options.momentum),
        weight_decay(options.weight_decay),
        nesterov(options.nesterov),
        momentum_buffer{} {
    if (!(options.lr >= 0 && options.momentum >= 0 && options.weight_decay >= 0)) {
      throw Error("SGD: lr, momentum and weight_decay must be at least 0");
    }
    if (options.nesterov && options.momentum == 0) throw Error("SGD: nesterov needs a momentum");
  }

  /// Moves each parameter against its gradient. `parameters` is the module, or a `std::tie` of
  /// parts.
  template <class Parameters>
  constexpr void step(Parameters&& parameters, const detail::Owned<Module>& gradients) {
    const auto update = [&]<class X>(X& parameter, X gradient, X& velocity) {
      using T = typename X::Element;
      gradient += cast<T>(weight_decay) * parameter;
      velocity = cast<T>(momentum) * velocity + gradient;
      parameter -= cast<T>(lr) * where(nesterov, gradient + cast<T>(momentum) * velocity, velocity);
    };
    if constexpr (decltype(detail::check_step<Module, Parameters>())::value) {
      for_each_parameter(update, parameters, gradients, momentum_buffer);
    }
  }
};

}  // namespace etch::optim
