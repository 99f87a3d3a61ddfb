#pragma once

#include <etch/detail/trace/optimizer.hpp>
#include <etch/ops/create.hpp>
#include <etch/optim/groups.hpp>

namespace etch::optim {

/// SGD's hyperparameters, with PyTorch's names and defaults.
struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  /// Added to the gradient, times the parameter.
  double weight_decay = 0;
  bool nesterov = false;
  /// The share of the gradient that the velocity does not take, after its first step.
  double dampening = 0;
};

/// Stochastic gradient descent for a tree of type `Module`. It is a tree itself, so a
/// hyperparameter may be assigned between steps.
template <class Module>
struct SGD {
 private:
  /// A number for each parameter, in the order of `for_each_parameter`.
  template <class T>
  using Each = Tensor<T, detail::count_parameters<detail::Owned<Module>>()>;

 public:
  ETCH_MODULE(SGD, (Scalar<double>, lr), (Scalar<double>, momentum), (Scalar<double>, weight_decay),
              (Scalar<bool>, nesterov), (detail::Averages<Module>, momentum_buffer), (Scalar<double>, dampening),
              (Each<bool>, has_momentum), (Each<double>, lr_factors), (Each<double>, weight_decay_factors));

  static constexpr bool etch_starts_unsized = true;
  static constexpr int etch_usual_values_of_last[] = {0, 0, 1, 1};  // which files leave out

  constexpr SGD() : SGD(SGDOptions{}) {}
  constexpr explicit SGD(SGDOptions options)
      : lr(options.lr),
        momentum(options.momentum),
        weight_decay(options.weight_decay),
        nesterov(options.nesterov),
        momentum_buffer{},
        dampening(options.dampening),
        lr_factors(ones<Each<double>>()),
        weight_decay_factors(lr_factors) {
    detail::set_to_zeros(detail::Leaves<detail::leaf_count<Module>>(momentum_buffer).all());
    if (!(options.lr >= 0 && options.momentum >= 0 && options.weight_decay >= 0)) {
      throw Error("SGD: lr, momentum and weight_decay must be at least 0");
    }
    if (options.nesterov && (options.momentum == 0 || options.dampening != 0))
      throw Error("SGD: nesterov needs a momentum, and no dampening");
  }

  /// Scales `lr` and `weight_decay` for the parameters that pass `test(ParameterInfo)`. Throws if
  /// none does.
  template <class Test>
  void set_group(const Test& test, const optim::GroupOptions& options) {
    detail::set_group(detail::Owned<Module>{}, test, options, lr_factors, weight_decay_factors);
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
      const Leaves<count> slopes(gradients);
      const Each<double> gains = where(has_momentum, 1 - dampening, 1);
      const auto update = [&]<class Stored>(Stored) {
        using T = Computed<Stored>;
        const Each<T> decay = cast<T>(weight_decay * weight_decay_factors);
        update_parameters<dsl::SgdRule, Stored>(trees, slopes.all(), eval(cast<T>(lr * lr_factors)),
                                                eval(cast<T>(momentum)), decay, nesterov,
                                                eval(cast<T>(gains)), eval(decay != 0));
      };
      for_each_parameter_type<Owned<Module>>(update, ParameterTypes{});
      Each<bool> skips;
      find_unreached(slopes.all(), Access::handle(skips), info_for<Each<bool>>());
      has_momentum = has_momentum | ((momentum != 0) & !skips);
    }
  }
};

}  // namespace etch::optim
