// Random numbers.
#pragma once

#include <etch/module.hpp>
#include <etch/ops/create.hpp>

namespace etch {

/// A counter-based generator, and a tree. Each draw advances it once, at the call. A seed gives the
/// same numbers with and without `jit`, on any number of threads.
struct Rng {
  ETCH_MODULE(Rng, (Scalar<std::int64_t>, seed), (Scalar<std::int64_t>, draws));

  constexpr Rng() = default;
  template <std::integral Seed>
  constexpr explicit Rng(Seed number) : seed(static_cast<std::int64_t>(number)) {}
};

namespace detail {

inline constexpr const TensorInfo& counter_info = info_of<std::int64_t, Extents<>>;

template <Distribution D, class X>
constexpr dsl::Value emit_random(LeafReader& reader) {
  const dsl::Value seed = reader.next(counter_info);
  const dsl::Value draw = reader.next(counter_info);
  spell_names(*reader.graph, info_for<X>());
  constexpr DType type = info_for<X>().type;
  dsl::Value drawn = dsl::random(seed, draw, D, computed_type(type), info_for<X>().shape);
  if constexpr (is_16_bit(type) && D == Distribution::uniform) {  // rounding might give 1
    constexpr double steps = 1 << X::Element::digits;
    drawn = dsl::unary<dsl::Floor>(drawn * steps) * (1 / steps);
  }
  return dsl::cast(drawn, type);
}

constexpr dsl::Value emit_successor(LeafReader& reader) { return reader.next(counter_info) + 1; }

/// Outside `jit`: fills a handle that has its sizes, and advances the generator.
void draw_data(Handle& handle, const TensorInfo& info, Distribution distribution, Rng& rng);

template <Distribution D, class X>
constexpr X draw(Rng& rng, const Sizes& sizes) {
  X result;
  Handle& handle = Access::handle(result);
  if (__builtin_is_constant_evaluated()) {
    const Handle counter[] = {Access::handle(rng.seed), Access::handle(rng.draws)};
    record(handle, emit_random<D, X>, counter, 2);
    record(Access::handle(rng.draws), emit_successor, counter + 1, 1);
  }
  take_sizes(info_for<X>(), sizes, handle.sizes);
  if (!__builtin_is_constant_evaluated()) draw_data(handle, info_for<X>(), D, rng);
  return result;
}

}  // namespace detail

/// A real tensor of type `X`, uniform in [0, 1).
template <Expression X>
constexpr detail::TensorOf<X> uniform(Rng& rng, const Sizes& sizes = {}) {
  using namespace detail;
  static_cast<void>(sizeof(check_elements<Domain::real, Spec<X>>()));
  return draw<Distribution::uniform, TensorOf<X>>(rng, sizes);
}

/// A real tensor of type `X`, normal with mean 0 and variance 1.
template <Expression X>
constexpr detail::TensorOf<X> normal(Rng& rng, const Sizes& sizes = {}) {
  using namespace detail;
  static_cast<void>(sizeof(check_elements<Domain::real, Spec<X>>()));
  return draw<Distribution::normal, TensorOf<X>>(rng, sizes);
}

}  // namespace etch
