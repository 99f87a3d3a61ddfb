// The losses as modules without members. Each takes its op's options.
#pragma once

#include <etch/ops/loss.hpp>

namespace etch::nn {

/// `mse_loss`.
template <class... Options>
struct MSELoss {
  template <Expression X, Expression Target>
  constexpr auto operator()(const X& x, const Target& target) const {
    return mse_loss<Options...>(x, target);
  }
};

/// `l1_loss`.
template <class... Options>
struct L1Loss {
  template <Expression X, Expression Target>
  constexpr auto operator()(const X& x, const Target& target) const {
    return l1_loss<Options...>(x, target);
  }
};

/// `huber_loss`.
template <class... Options>
struct HuberLoss {
  template <Expression X, Expression Target>
  constexpr auto operator()(const X& x, const Target& target) const {
    return huber_loss<Options...>(x, target);
  }
};

/// `kl_div`.
template <class... Options>
struct KLDivLoss {
  template <Expression X, Expression Target>
  constexpr auto operator()(const X& x, const Target& target) const {
    return kl_div<Options...>(x, target);
  }
};

/// `bce_with_logits`.
template <class... Options>
struct BCEWithLogitsLoss {
  template <Expression X, Expression Target>
  constexpr auto operator()(const X& x, const Target& target) const {
    return bce_with_logits<Options...>(x, target);
  }
};

/// `nll_loss`.
template <class... Options>
struct NLLLoss {
  template <Expression X, Expression Target>
  constexpr auto operator()(const X& x, const Target& target) const {
    return nll_loss<Options...>(x, target);
  }
};

/// `cross_entropy`.
template <class... Options>
struct CrossEntropyLoss {
  template <Expression X, Expression Target>
  constexpr auto operator()(const X& x, const Target& target) const {
    return cross_entropy<Options...>(x, target);
  }
};

}  // namespace etch::nn
