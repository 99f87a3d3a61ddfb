// Pooling as modules without members. The kernel is an `int`, or one for each axis as in
// `Kernel<3, 1>{}`. Each calls its op's check itself, since going through the op would lengthen
// every error.
#pragma once

#include <etch/ops/pool.hpp>

namespace etch {

namespace detail {

template <int Axes, class... Options>
struct MaxPoolLayer {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return make(check_max_pool<Axes, Spec<X>, Options...>(), x);
  }
};

template <int Axes, class... Options>
struct AvgPoolLayer {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return make(check_avg_pool<Axes, Spec<X>, Options...>(), x);
  }
};

template <int Axes, auto... Outputs>
struct AdaptiveMaxPoolLayer {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return make(check_adaptive_pool<dsl::adaptive_max_pool, Axes, Spec<X>, Outputs...>(), x);
  }
};

template <int Axes, auto... Outputs>
struct AdaptiveAvgPoolLayer {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return make(check_adaptive_pool<dsl::adaptive_avg_pool, Axes, Spec<X>, Outputs...>(), x);
  }
};

}  // namespace detail

namespace nn {

/// `max_pool1d`.
template <auto Width, class... Options>
using MaxPool1d = detail::MaxPoolLayer<1, detail::AsOption<Kernel, Width>, Options...>;
/// `max_pool2d`.
template <auto Width, class... Options>
using MaxPool2d = detail::MaxPoolLayer<2, detail::AsOption<Kernel, Width>, Options...>;
/// `max_pool3d`.
template <auto Width, class... Options>
using MaxPool3d = detail::MaxPoolLayer<3, detail::AsOption<Kernel, Width>, Options...>;

/// `avg_pool1d`.
template <auto Width, class... Options>
using AvgPool1d = detail::AvgPoolLayer<1, detail::AsOption<Kernel, Width>, Options...>;
/// `avg_pool2d`.
template <auto Width, class... Options>
using AvgPool2d = detail::AvgPoolLayer<2, detail::AsOption<Kernel, Width>, Options...>;
/// `avg_pool3d`.
template <auto Width, class... Options>
using AvgPool3d = detail::AvgPoolLayer<3, detail::AsOption<Kernel, Width>, Options...>;

/// `adaptive_max_pool1d`.
template <auto... Outputs>
  requires detail::spelled<detail::AdaptiveMaxPoolLayer<1, detail::copied<Outputs>()...>>
using AdaptiveMaxPool1d = detail::AdaptiveMaxPoolLayer<1, Outputs...>;
/// `adaptive_max_pool2d`.
template <auto... Outputs>
  requires detail::spelled<detail::AdaptiveMaxPoolLayer<2, detail::copied<Outputs>()...>>
using AdaptiveMaxPool2d = detail::AdaptiveMaxPoolLayer<2, Outputs...>;
/// `adaptive_max_pool3d`.
template <auto... Outputs>
  requires detail::spelled<detail::AdaptiveMaxPoolLayer<3, detail::copied<Outputs>()...>>
using AdaptiveMaxPool3d = detail::AdaptiveMaxPoolLayer<3, Outputs...>;

/// `adaptive_avg_pool1d`.
template <auto... Outputs>
  requires detail::spelled<detail::AdaptiveAvgPoolLayer<1, detail::copied<Outputs>()...>>
using AdaptiveAvgPool1d = detail::AdaptiveAvgPoolLayer<1, Outputs...>;
/// `adaptive_avg_pool2d`.
template <auto... Outputs>
  requires detail::spelled<detail::AdaptiveAvgPoolLayer<2, detail::copied<Outputs>()...>>
using AdaptiveAvgPool2d = detail::AdaptiveAvgPoolLayer<2, Outputs...>;
/// `adaptive_avg_pool3d`.
template <auto... Outputs>
  requires detail::spelled<detail::AdaptiveAvgPoolLayer<3, detail::copied<Outputs>()...>>
using AdaptiveAvgPool3d = detail::AdaptiveAvgPoolLayer<3, Outputs...>;

}  // namespace nn

}  // namespace etch
