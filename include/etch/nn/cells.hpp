// One step of each recurrent layer, with PyTorch's gates in its order.
#pragma once

#include <etch/detail/trace/call.hpp>
#include <etch/nn/init.hpp>
#include <etch/ops/activations.hpp>
#include <etch/ops/arrange.hpp>
#include <etch/ops/matmul.hpp>
#include <etch/ops/pointwise.hpp>

namespace etch {
namespace nn {

/// `RNN` and `RNNCell` use `relu` in place of `tanh`.
struct ReluNonlinearity : detail::Flag<detail::option::nonlinearity> {};

}  // namespace nn

namespace detail {

/// The tensors of one layer in one direction. The biases may be `Absent`.
template <class Input, class Hidden, class Bias>
struct CellWeights {
  const Input& weight_ih;
  const Hidden& weight_hh;
  const Bias& bias_ih;
  const Bias& bias_hh;

  static constexpr bool biased = is_tensor<Bias>;

  /// The input's share of the gates. It needs no state, so one product serves a whole sequence.
  template <class Cell, class X>
  [[nodiscard]] constexpr auto project(const X& x) const {
    if constexpr (!biased) {
      return eval(linear(x, weight_ih));
    } else if constexpr (Cell::adds_biases) {
      return eval(linear(x, weight_ih, bias_ih + bias_hh));
    } else {
      return eval(linear(x, weight_ih, bias_ih));
    }
  }

  /// The state's share.
  template <class Cell, class H>
  [[nodiscard]] constexpr auto recur(const H& h) const {
    if constexpr (biased && !Cell::adds_biases) {
      return eval(linear(h, weight_hh, bias_hh));
    } else {
      return eval(linear(h, weight_hh));
    }
  }
};

template <class Input, class Hidden, class Bias>
CellWeights(const Input&, const Hidden&, const Bias&, const Bias&)
    -> CellWeights<Input, Hidden, Bias>;

// A cell's `next` takes the two shares of its gates, and its state.

struct LstmCell {
  static constexpr int gates = 4;
  static constexpr bool adds_biases = true;
  static constexpr option::Set options{};

  template <class H>
  using State = std::pair<H, H>;

  template <class Gates, class H>
  static constexpr State<H> next(const Gates& from_input, const Gates& from_state,
                                 const State<H>& state) {
    const auto [xi, xf, xg, xo] = chunk<-1, 4>(from_input);
    const auto [hi, hf, hg, ho] = chunk<-1, 4>(from_state);
    const H c = sigmoid(xf + hf) * state.second + sigmoid(xi + hi) * tanh(xg + hg);
    return {sigmoid(xo + ho) * tanh(c), c};
  }
};

struct GruCell {
  static constexpr int gates = 3;
  static constexpr bool adds_biases = false;  // the reset gate scales the state's
  static constexpr option::Set options{};

  template <class H>
  using State = H;

  template <class Gates, class H>
  static constexpr H next(const Gates& from_input, const Gates& from_state, const H& h) {
    const auto [xr, xz, xn] = chunk<-1, 3>(from_input);
    const auto [hr, hz, hn] = chunk<-1, 3>(from_state);
    const H candidate = tanh(xn + sigmoid(xr + hr) * hn);
    return candidate + sigmoid(xz + hz) * (h - candidate);
  }
};

template <bool Relu>
struct PlainCell {
  static constexpr int gates = 1;
  static constexpr bool adds_biases = true;
  static constexpr option::Set options = option::nonlinearity;

  template <class H>
  using State = H;

  template <class H>
  static constexpr H next(const H& from_input, const H& from_state, const H& /*h*/) {
    if constexpr (Relu) {
      return relu(from_input + from_state);
    } else {
      return tanh(from_input + from_state);
    }
  }
};

template <class... Options>
using RnnCell = PlainCell<(std::is_same_v<Options, nn::ReluNonlinearity> || ...)>;

/// The part of a state that is also the output.
template <class State>
constexpr const auto& hidden_of(const State& state) {
  if constexpr (is_tuple<State>) {
    return std::get<0>(state);
  } else {
    return state;
  }
}

template <class Cell, class Weights, class Gates, class State>
constexpr State next_state(const Weights& weights, const Gates& from_input, const State& state) {
  return Cell::next(from_input, weights.template recur<Cell>(hidden_of(state)), state);
}

/// The type of one gate's share of `Gates`.
template <class Cell, class Gates>
using GateOf =
    std::tuple_element_t<0, decltype(chunk<-1, Cell::gates>(std::declval<const Gates&>()))>;

template <class Wanted, class Given>
constexpr auto check_state() {
  constexpr bool fits = converts_to<Wanted, Given>;
  static_assert(fits, "recurrent layers: the state's shape or type is not what the input needs");
  return std::bool_constant<fits>{};
}

/// As in PyTorch, all are uniform within 1 / sqrt(hidden) of 0.
template <class Module>
void init_recurrent(Module& module, Index hidden, Rng& rng) {
  for_each_parameter([&](auto& x) { init_weights(x, static_cast<double>(hidden), rng); }, module);
}

template <class Cell, auto In, auto Hidden, class... Options>
struct CellLayer {
 private:
  static constexpr bool known =
      SettingsOf<Options...>::value.only(element_and_bias_options | Cell::options);
  static_assert(
      known,
      "recurrent cells: they take NoBias and an element type, and RNNCell also ReluNonlinearity");

  using T = LayerElement<Options...>;
  using InputWeight = NewTensor<T, times<Hidden, Cell::gates>, as_extent<In>>;
  using HiddenWeight = NewTensor<T, times<Hidden, Cell::gates>, as_extent<Hidden>>;
  using Bias = BiasOf<NewTensor<T, times<Hidden, Cell::gates>>, Options...>;

 public:
  ETCH_MODULE(CellLayer, (InputWeight, weight_ih), (HiddenWeight, weight_hh), (Bias, bias_ih), (Bias, bias_hh));

  void init(Rng& rng) { init_recurrent(*this, weight_hh.extent(1), rng); }

  /// The next state. Without one, it starts from zeros.
  template <Expression X, class... Given>
    requires(sizeof...(Given) <= 1)
  constexpr auto operator()(const X& x, const Given&... state) const {
    const CellWeights weights{weight_ih, weight_hh, bias_ih, bias_hh};
    const auto from_input = weights.template project<Cell>(x);
    using Gates = std::remove_const_t<decltype(from_input)>;
    using State = typename Cell::template State<GateOf<Cell, Gates>>;
    if constexpr (!ShapeOf<Gates>::valid) {
      return State{};
    } else if constexpr (!(decltype(check_state<State, Owned<Given>>())::value && ...)) {
      return State{};
    } else if constexpr (sizeof...(Given) == 0) {
      return next_state<Cell>(weights, from_input, zeros<State>(sizes_of(from_input)));
    } else {
      return next_state<Cell>(weights, from_input, recast<State>(state)...);
    }
  }
};

}  // namespace detail

namespace nn {

/// One step of `LSTM`: `auto [h, c] = cell(x, std::pair{h, c})`, on [..., features]. Options:
/// `NoBias`, an element type.
template <auto In, auto Hidden, class... Options>
  requires detail::spelled<detail::CellLayer<detail::LstmCell, detail::copied<In>(),
                                             detail::copied<Hidden>(), Options...>>
using LSTMCell = detail::CellLayer<detail::LstmCell, In, Hidden, Options...>;

/// One step of `GRU`: `h = cell(x, h)`.
template <auto In, auto Hidden, class... Options>
  requires detail::spelled<detail::CellLayer<detail::GruCell, detail::copied<In>(),
                                             detail::copied<Hidden>(), Options...>>
using GRUCell = detail::CellLayer<detail::GruCell, In, Hidden, Options...>;

/// One step of `RNN`: `h = cell(x, h)`. It also takes `ReluNonlinearity`.
template <auto In, auto Hidden, class... Options>
  requires detail::spelled<detail::CellLayer<detail::RnnCell<Options...>, detail::copied<In>(),
                                             detail::copied<Hidden>(), Options...>>
using RNNCell = detail::CellLayer<detail::RnnCell<Options...>, In, Hidden, Options...>;

}  // namespace nn
}  // namespace etch
