#pragma once

#include <etch/module.hpp>
#include <etch/ops/pointwise.hpp>

namespace etch::optim {

struct EmaOptions {
  /// The share of the average that each update keeps.
  double decay = 0.999;
};

/// An exponential moving average of a module, which often predicts better than the module itself.
/// It is a tree, so `jit` updates it and `save` keeps it.
template <class Module>
struct Ema {
  ETCH_MODULE(Ema, (Scalar<double>, decay), (Scalar<std::int64_t>, steps), (detail::Owned<Module>, average));
  static constexpr bool etch_starts_unsized = true;

  constexpr Ema() : Ema(EmaOptions{}) {}

  constexpr explicit Ema(EmaOptions options) : decay(options.decay), average{} {
    if (!(options.decay >= 0 && options.decay <= 1)) throw Error("Ema: decay must be from 0 to 1");
  }

  /// The first update copies the module. Later ones move each real tensor towards it, `State` too,
  /// and copy the others.
  constexpr void update(const detail::Owned<Module>& module) {
    const auto move = [this]<class X>(X& kept, const X& current) {
      using T = typename X::Element;
      if constexpr (std::is_floating_point_v<T>) {
        if (__builtin_is_constant_evaluated() || steps.item() > 0) {
          kept = where(steps > 0, kept + cast<T>(1 - decay) * (current - kept), current);
          return;
        }
      }
      kept = current;
    };
    for_each_tensor(move, average, module);
    steps += 1;
  }
};

}  // namespace etch::optim
