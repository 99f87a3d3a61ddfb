// The ops that rearrange cells, as modules without members. Each calls its op's check itself, since
// going through the op would lengthen every error.
#pragma once

#include <etch/ops/arrange.hpp>
#include <etch/ops/image.hpp>
#include <etch/ops/shape.hpp>

namespace etch {

namespace detail {

/// One side of PyTorch's list of margins, which has a pair for each axis, from the last one.
template <template <auto...> class Option, int Side, class Margins, std::size_t... Axis>
auto margin_option(std::index_sequence<Axis...>) -> Option<
    nth_extent<(Margins::value.rank == 2 * sizeof...(Axis) ? 2 * (sizeof...(Axis) - 1 - Axis) + Side
                                                           : 0)>(Margins{})...>;

template <int Axes, class Margins, class... Mode>
struct PadLayer {
  static_assert(Margins::value.rank == 1 || Margins::value.rank == 2 * Axes,
                "Pad: a layer takes one margin, or a pair for each axis, from the last one");

  template <Expression X>
  constexpr auto operator()(const X& x) const {
    using Before = decltype(margin_option<PadBefore, 0, Margins>(std::make_index_sequence<Axes>{}));
    using After = decltype(margin_option<PadAfter, 1, Margins>(std::make_index_sequence<Axes>{}));
    static_assert(Axes > 1 || X::rank <= 3,
                  "Pad: a 1d layer needs an input [batch, channels, length]");
    return make(check_pad<Spec<X>, void, Before, After, Mode...>(), x);
  }
};

}  // namespace detail

namespace nn {

/// `flatten`, by default of every axis but the batch.
template <int First = 1, int Last = -1>
struct Flatten {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return detail::make(detail::check_flatten<detail::Spec<X>, First, Last>(), x);
  }
};

/// `unflatten`.
template <int Axis, auto... Extents>
struct Unflatten {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return detail::make(detail::check_unflatten<detail::Spec<X>, Axis, Extents...>(), x);
  }
};

/// `interpolate`, with its options.
template <class... Options>
struct Upsample {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return detail::make(detail::check_interpolate<detail::Spec<X>, Options...>(), x);
  }
};

/// `pixel_shuffle`.
template <int Factor>
struct PixelShuffle {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return detail::make(detail::check_pixel_shuffle<detail::Spec<X>, Factor>(), x);
  }
};

/// `unfold`. The kernel is an `int`, or as in `Kernel<3, 1>{}`.
template <auto Width, class... Options>
struct Unfold {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return detail::make(
        detail::check_unfold<detail::Spec<X>, detail::AsOption<Kernel, Width>, Options...>(), x);
  }
};

/// `fold`. The output is an `int`, or as in `Size<8, 6>{}`.
template <auto Output, auto Width, class... Options>
struct Fold {
  template <Expression X>
  constexpr auto operator()(const X& x) const {
    return detail::make(detail::check_fold<detail::Spec<X>, detail::AsOption<Size, Output>,
                                           detail::AsOption<Kernel, Width>, Options...>(),
                        x);
  }
};

/// `pad`. The margins are in PyTorch's order: one for all, or left, right, top, bottom, front,
/// back.
template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using ZeroPad1d = detail::PadLayer<1, detail::ExtentArguments<Margins...>>;
template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using ZeroPad2d = detail::PadLayer<2, detail::ExtentArguments<Margins...>>;
template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using ZeroPad3d = detail::PadLayer<3, detail::ExtentArguments<Margins...>>;

template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using ReflectionPad1d = detail::PadLayer<1, detail::ExtentArguments<Margins...>, ReflectMode>;
template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using ReflectionPad2d = detail::PadLayer<2, detail::ExtentArguments<Margins...>, ReflectMode>;
template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using ReflectionPad3d = detail::PadLayer<3, detail::ExtentArguments<Margins...>, ReflectMode>;

template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using ReplicationPad1d = detail::PadLayer<1, detail::ExtentArguments<Margins...>, ReplicateMode>;
template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using ReplicationPad2d = detail::PadLayer<2, detail::ExtentArguments<Margins...>, ReplicateMode>;
template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using ReplicationPad3d = detail::PadLayer<3, detail::ExtentArguments<Margins...>, ReplicateMode>;

template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using CircularPad1d = detail::PadLayer<1, detail::ExtentArguments<Margins...>, CircularMode>;
template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using CircularPad2d = detail::PadLayer<2, detail::ExtentArguments<Margins...>, CircularMode>;
template <auto... Margins>
  requires detail::spelled<detail::ExtentArguments<detail::copied<Margins>()...>>
using CircularPad3d = detail::PadLayer<3, detail::ExtentArguments<Margins...>, CircularMode>;

}  // namespace nn

}  // namespace etch
