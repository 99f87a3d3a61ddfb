// A causal network that takes a signal in blocks of any length.
#pragma once

#include <etch/etch.hpp>

namespace audio {

using namespace etch;

template <int Channels>
using Signal = Tensor<float, 1, Channels, length>;

/// A gated convolution. It keeps the last cells of its input, which the next block needs.
template <int Channels, int Gap>
struct Layer {
  static constexpr int reach = 2 * Gap;

  ETCH_MODULE(Layer, (nn::Conv1d<Channels, 2 * Channels, 3, Dilation<Gap>>, conv),
              (State<Tensor<float, 1, Channels, reach>>, history));

  constexpr Signal<Channels> operator()(const Signal<Channels>& x) {
    const Tensor joined = concat<2>(history, x);
    history = slice<2, -reach>(joined);
    const Tensor both = conv(joined);
    return x + tanh(slice<1, 0, Channels>(both)) * sigmoid(slice<1, Channels>(both));
  }
};

using Model = nn::Sequential<nn::Conv1d<1, 16, 1>, Layer<16, 1>, Layer<16, 3>, Layer<16, 9>,
                             Layer<16, 27>, nn::Conv1d<16, 1, 1>>;

/// Replaces a block by the model's output.
inline constexpr auto process = [](Model& model, Signal<1>& block) { block = model(block); };

}  // namespace audio
