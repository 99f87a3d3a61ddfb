#pragma once

#include <etch/detail/trace/optimizer.hpp>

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

  static constexpr bool etch_starts_unsized = true;

  constexpr SGD() : SGD(SGDOptions{}) {}
  constexpr explicit SGD(SGDOptions options)
      : lr(options.lr),
        momentum(options.momentum),
        weight_decay(options.weight_decay),
        nesterov(options.nesterov),
        momentum_buffer{} {
    detail::set_to_zeros(detail::Leaves<detail::leaf_count<Module>>(momentum_buffer).all());
    if (!(options.lr >= 0 && options.momentum >= 0 && options.weight_decay >= 0)) {
      throw Error("SGD: lr, momentum and weight_decay must be at least 0");
    }
    if (options.nesterov && options.momentum == 0) throw Error("SGD: nesterov needs a momentum");
  }

  /// Moves each parameter against its gradient. `parameters` is the module, or a `std::tie` of
  /// parts. One whose gradient is marked as unreached is left alone, with its velocity.
  template <class Parameters>
  constexpr void step(Parameters&& parameters, const detail::Owned<Module>& gradients) {
    using namespace detail;
    if constexpr (decltype(check_step<Module, Parameters>())::value) {
      constexpr int count = leaf_count<Module>;
      const Leaves<count> own(parameters);
      const Leaves<count> velocities(momentum_buffer);
      const LeafRef* const trees[] = {own.refs, velocities.refs};
      const auto update = [&]<class T>(T) {
        update_parameters<dsl::SgdRule, T>(trees, Leaves<count>(gradients).all(), eval(cast<T>(lr)),
                                           eval(cast<T>(momentum)), eval(cast<T>(weight_decay)),
                                           nesterov);
      };
      for_each_parameter_type<Owned<Module>>(update, RealTypes{});
    }
  }
};

}  // namespace etch::optim
