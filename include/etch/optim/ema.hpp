#pragma once

#include <etch/detail/trace/optimizer.hpp>
#include <etch/ops/pointwise.hpp>

namespace etch::optim {

/// `Ema`'s hyperparameters.
struct EmaOptions {
  /// The share of the average that each update keeps.
  double decay = 0.999;
};

/// An exponential moving average of a module, which often predicts better than the module itself.
/// It is a tree, so `jit` updates it and `save` keeps it.
template <class Module>
struct Ema {
 private:
  static constexpr bool rounds = detail::has_16_bit_parameters<detail::Owned<Module>>;
  using Unrounded = std::conditional_t<rounds, detail::Averages<Module>, std::tuple<>>;

 public:
  ETCH_MODULE(Ema, (Scalar<double>, decay), (Scalar<std::int64_t>, steps), (detail::Owned<Module>, average), (Unrounded, unrounded));
  static constexpr bool etch_starts_unsized = true;

  constexpr Ema() : Ema(EmaOptions{}) {}

  constexpr explicit Ema(EmaOptions options) : decay(options.decay), average{} {
    if (!(options.decay >= 0 && options.decay <= 1)) throw Error("Ema: decay must be from 0 to 1");
  }

  /// The first update copies the module. Later ones move each real tensor towards it, `State` too,
  /// and copy the others.
  constexpr void update(const detail::Owned<Module>& module) {
    if constexpr (rounds) {
      auto current = leaves(module);
      const auto move_and_round = [this]<class X>(auto& kept, X& own) {
        if constexpr (detail::Real16<typename X::Element>) {
          this->move(kept, eval(cast<float>(own)));
          own = cast<typename X::Element>(kept);
        } else {
          this->move(kept, own);
          own = kept;
        }
      };
      for_each_tensor(move_and_round, unrounded, current);
      detail::copy_leaves(detail::Leaves(average).all(), detail::Leaves(current).all());
    } else {
      const auto move_one = [this](auto& kept, const auto& own) { this->move(kept, own); };
      for_each_tensor(move_one, average, module);
    }
    steps += 1;
  }

 private:
  template <class X>
  constexpr void move(X& kept, const X& current) const {
    using T = typename X::Element;
    if constexpr (detail::RealElement<T>) {
      if (__builtin_is_constant_evaluated() || steps.item() > 0) {
        kept = where(steps > 0, kept + cast<T>(1 - decay) * (current - kept), current);
        return;
      }
    }
    kept = current;
  }
};

}  // namespace etch::optim
