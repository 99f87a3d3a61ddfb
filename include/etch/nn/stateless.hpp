// Ops as modules without members, for `Sequential`. Each calls its op's check itself, since going
// through the op would lengthen every error.
#pragma once

#include <etch/ops/pointwise.hpp>
#include <etch/ops/shape.hpp>
#include <etch/ops/window.hpp>

namespace etch::nn {

/// `relu`.
struct ReLU {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return relu(x);
  }
};

/// `max_pool2d` with a square kernel, and that op's options.
template <int Size, class... Options>
struct MaxPool2d {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return detail::make(detail::check_max_pool<2, detail::Spec<X>, Kernel<Size>, Options...>(), x);
  }
};

/// `flatten`, by default of every axis but the batch.
template <int First = 1, int Last = -1>
struct Flatten {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return detail::make(detail::check_flatten<detail::Spec<X>, First, Last>(), x);
  }
};

}  // namespace etch::nn
