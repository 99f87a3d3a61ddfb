// The recurrent layers: a cell under `scan`, in one or both directions, layer upon layer.
#pragma once

#include <etch/nn/cells.hpp>
#include <etch/ops/shape.hpp>
#include <etch/scan.hpp>

namespace etch {
namespace nn {

// clang-format off
/// How many recurrent layers follow each other, from 1 to 8.
template <int N> struct Layers : detail::Setting<detail::option::layers, &detail::Settings::layers, N> {};
/// Each layer also runs backwards, with weights of its own. The output has the features of both.
struct Bidirectional : detail::Flag<detail::option::bidirectional> {};
/// The input and the output are [batch, length, features].
struct BatchFirst : detail::Flag<detail::option::batch_first> {};
// clang-format on

}  // namespace nn

namespace detail {

inline constexpr int max_recurrent_layers = 8;

/// The members of one layer in one direction, under PyTorch's names.
template <int Layer, bool Backward, class Input, class Hidden, class Bias>
struct LayerWeights;

#define ETCH_DETAIL_WEIGHTS(layer, backward, suffix)                                             \
  template <class Input, class Hidden, class Bias>                                               \
  struct LayerWeights<layer, backward, Input, Hidden, Bias> {                                    \
    Input weight_ih_##suffix;                                                                    \
    Hidden weight_hh_##suffix;                                                                   \
    Bias bias_ih_##suffix;                                                                       \
    Bias bias_hh_##suffix;                                                                       \
    static constexpr auto etch_own_members() {                                                   \
      return Members<&LayerWeights::weight_ih_##suffix, &LayerWeights::weight_hh_##suffix,       \
                     &LayerWeights::bias_ih_##suffix, &LayerWeights::bias_hh_##suffix>{          \
          {"weight_ih_" #suffix, "weight_hh_" #suffix, "bias_ih_" #suffix, "bias_hh_" #suffix}}; \
    }                                                                                            \
    [[nodiscard]] constexpr CellWeights<Input, Hidden, Bias> etch_weights() const {              \
      return {weight_ih_##suffix, weight_hh_##suffix, bias_ih_##suffix, bias_hh_##suffix};       \
    }                                                                                            \
  }
#define ETCH_DETAIL_LAYER(layer)               \
  ETCH_DETAIL_WEIGHTS(layer, false, l##layer); \
  ETCH_DETAIL_WEIGHTS(layer, true, l##layer##_reverse)
ETCH_DETAIL_LAYER(0);
ETCH_DETAIL_LAYER(1);
ETCH_DETAIL_LAYER(2);
ETCH_DETAIL_LAYER(3);
ETCH_DETAIL_LAYER(4);
ETCH_DETAIL_LAYER(5);
ETCH_DETAIL_LAYER(6);
ETCH_DETAIL_LAYER(7);
#undef ETCH_DETAIL_LAYER
#undef ETCH_DETAIL_WEIGHTS

template <auto... A, auto... B>
constexpr Members<A..., B...> operator&(const Members<A...>& a, const Members<B...>& b) {
  Members<A..., B...> both{};
  for (std::size_t k = 0; k != sizeof...(A) + sizeof...(B); ++k)
    both.names[k] = k + 1 <= sizeof...(A) ? a.names[k] : b.names[k - sizeof...(A)];
  return both;
}

template <class Cell, class... Options>
constexpr void check_recurrent_options() {
  constexpr Settings given = SettingsOf<Options...>::value;
  constexpr bool known = given.only(element_and_bias_options | Cell::options | option::layers |
                                    option::bidirectional | option::batch_first);
  constexpr bool few = given.layers >= 1 && given.layers <= max_recurrent_layers;
  static_assert(
      known,
      "recurrent layers: they take Layers, Bidirectional, BatchFirst, NoBias and an element type, "
      "and RNN also ReluNonlinearity");
  static_assert(few || !known, "recurrent layers: there are 1 to 8 layers");
}

/// What a recurrent layer's template arguments mean.
template <class Cell, auto In, auto Hidden, class... Options>
struct RecurrentTypes {
  static constexpr Settings given = SettingsOf<Options...>::value;
  static constexpr bool few = given.layers >= 1 && given.layers <= max_recurrent_layers;
  static constexpr int layers = few ? static_cast<int>(given.layers) : 1;
  static constexpr int directions = given.has(option::bidirectional) ? 2 : 1;
  static constexpr bool batch_first = given.has(option::batch_first);
  using T = LayerElement<Options...>;
  using Numbers = std::make_integer_sequence<int, layers * directions>;

  /// `K` counts as axis 0 of the state does.
  template <int K>
  using Weights =
      LayerWeights<K / directions, K % directions == 1,
                   NewTensor<T, times<Hidden, Cell::gates>,
                             either<(K < directions)>(as_extent<In>, times<Hidden, directions>)>,
                   NewTensor<T, times<Hidden, Cell::gates>, as_extent<Hidden>>,
                   BiasOf<NewTensor<T, times<Hidden, Cell::gates>>, Options...>>;
};

template <class Types, class Numbers = typename Types::Numbers>
struct AllWeights;

template <class Types, int... K>
struct AllWeights<Types, std::integer_sequence<int, K...>> : Types::template Weights<K>... {
  static constexpr auto etch_members() {
    return (... & Types::template Weights<K>::etch_own_members());
  }
};

template <int K, class State>
constexpr auto state_number(const State& all) {
  if constexpr (is_tuple<State>) {
    return std::pair{state_number<K>(all.first), state_number<K>(all.second)};
  } else {
    return eval(squeeze<0>(slice<0, K, K + 1>(all)));
  }
}

template <class State, class... Others>
constexpr auto stack_states(const State& first, const Others&... others) {
  if constexpr (is_tuple<State>) {
    return std::pair{stack_states(first.first, others.first...),
                     stack_states(first.second, others.second...)};
  } else {
    return eval(stack(first, others...));
  }
}

template <class Input, class Weight>
constexpr auto check_recurrent() {
  using Types = decltype(check_elements<Domain::real, Input, WeightFor<Input, Weight>>());
  constexpr dsl::Shape shape = ShapeOf<Input>::value;
  constexpr bool fits = (shape.rank == 2 || shape.rank == 3) &&
                        shape.dims[shape.rank - 1] == ShapeOf<Weight>::value.dims[1];
  static_assert(fits || !Types::value,
                "recurrent layers: the input is [length, batch, in], or [batch, length, in] with "
                "BatchFirst, or [length, in]");
  return std::bool_constant<(Types::value && fits)>{};
}

template <class Cell, auto In, auto Hidden, class... Options>
struct RecurrentLayer : AllWeights<RecurrentTypes<Cell, In, Hidden, Options...>> {
 private:
  using Types = RecurrentTypes<Cell, In, Hidden, Options...>;
  static constexpr int count = Types::layers * Types::directions;

 public:
  void init(Rng& rng) { init_recurrent(*this, this->weight_hh_l0.extent(1), rng); }

  /// Gives `{output, state}`. The state is [layers * directions, batch, hidden], and for an LSTM a
  /// pair of those. Without one, it starts from zeros.
  template <Expression X, class... Given>
    requires(sizeof...(Given) <= 1 && !(IsMode<Given> || ...))
  constexpr auto operator()(const X& x, const Given&... state) const {
    check_recurrent_options<Cell, Options...>();
    using T = typename X::Element;
    using Failed = Tensor<T, Invalid{}>;
    if constexpr (!decltype(check_recurrent<Spec<X>, decltype(this->weight_ih_l0)>())::value) {
      return std::pair<Failed, typename Cell::template State<Failed>>{};
    } else {
      const auto steps = length_first(x);
      using Batched = NewTensor<T, count, extent_of<decltype(steps), 1>, as_extent<Hidden>>;
      using State = typename Cell::template State<
          std::conditional_t<X::rank == 3, Batched, NewTensor<T, count, as_extent<Hidden>>>>;
      State start{};
      if constexpr (sizeof...(Given) == 0) {
        Sizes sizes = sizes_of(steps);
        for (const NamedSize& size : sizes_of(this->weight_hh_l0)) sizes.add(size);
        start = zeros<State>(sizes);
      } else if constexpr ((decltype(check_state<State, Owned<Given>>())::value && ...)) {
        start = State(recast<State>(state)...);
      }
      return run_from<0>(steps, start);
    }
  }

 private:
  /// It is its own inverse.
  template <class X>
  static constexpr auto length_first(const X& x) {
    if constexpr (Types::batch_first && X::rank == 3) {
      return eval(transpose<0, 1>(x));
    } else {
      return eval(x);
    }
  }

  /// Gives `{the last state, the outputs}` of one layer in one direction.
  template <int K, class X, class State>
  [[nodiscard]] constexpr auto run_one(const X& x, const State& start) const {
    const auto weights = this->Types::template Weights<K>::etch_weights();
    const auto own = state_number<K>(start);
    using Own = std::remove_const_t<decltype(own)>;
    const auto step = [&](const Own& state, const auto& from_input) {
      const Own next = next_state<Cell>(weights, from_input, state);
      return std::pair{next, hidden_of(next)};
    };
    return scan_checked<Own, Owned<decltype(hidden_of(own))>>(
        step, own, weights.template project<Cell>(x),
        K % Types::directions == 1 ? Walk::backward : Walk::forward, false);
  }

  /// `last` has the last states of the layers before number `K`.
  template <int K, class X, class State, class... Last>
  [[nodiscard]] constexpr auto run_from(const X& x, const State& start, const Last&... last) const {
    if constexpr (K == count) {
      return std::pair{length_first(x), stack_states(last...)};
    } else if constexpr (Types::directions == 1) {
      const auto forward = run_one<K>(x, start);
      return run_from<K + 1>(forward.second, start, last..., forward.first);
    } else {
      const auto forward = run_one<K>(x, start);
      const auto backward = run_one<K + 1>(x, start);
      return run_from<K + 2>(eval(concat<-1>(forward.second, backward.second)), start, last...,
                             forward.first, backward.first);
    }
  }
};

}  // namespace detail

namespace nn {

/// A long short-term memory over [length, batch, in], as PyTorch's: `auto [output, state] =
/// lstm(x)`, or `lstm(x, state)`. Options: `Layers`, `Bidirectional`, `BatchFirst`, `NoBias`,
/// an element type.
template <auto In, auto Hidden, class... Options>
  requires detail::spelled<detail::RecurrentLayer<detail::LstmCell, detail::copied<In>(),
                                                  detail::copied<Hidden>(), Options...>>
using LSTM = detail::RecurrentLayer<detail::LstmCell, In, Hidden, Options...>;

/// A gated recurrent unit, with the options of `LSTM`.
template <auto In, auto Hidden, class... Options>
  requires detail::spelled<detail::RecurrentLayer<detail::GruCell, detail::copied<In>(),
                                                  detail::copied<Hidden>(), Options...>>
using GRU = detail::RecurrentLayer<detail::GruCell, In, Hidden, Options...>;

/// Elman's network, with the options of `LSTM`, and `ReluNonlinearity`.
template <auto In, auto Hidden, class... Options>
  requires detail::spelled<detail::RecurrentLayer<detail::RnnCell<Options...>, detail::copied<In>(),
                                                  detail::copied<Hidden>(), Options...>>
using RNN = detail::RecurrentLayer<detail::RnnCell<Options...>, In, Hidden, Options...>;

}  // namespace nn
}  // namespace etch
