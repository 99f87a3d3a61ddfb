// all-MiniLM-L6-v2, a small BERT that turns a sentence into a vector. `W` says how the weights of
// its linear layers are stored.
#pragma once

#include <etch/etch.hpp>

namespace minilm {

using namespace etch;

inline constexpr int features = 384;
inline constexpr int heads = 12;
inline constexpr int most_tokens = 256;  // that it was trained on

using Tokens = Tensor<std::int64_t, batch, length>;
/// False where a sentence has been padded.
using Mask = Tensor<bool, batch, length>;
using Features = Tensor<float, batch, length, features>;
using Norm = nn::LayerNorm<features, Eps<1e-12>>;

template <class W>
struct Layer {
  using Square = nn::Linear<features, features, W>;
  using Up = nn::Linear<features, 4 * features, W>;
  using Down = nn::Linear<4 * features, features, W>;
  ETCH_MODULE(Layer, (Square, query), (Square, key), (Square, value), (Square, mix), (Norm, first_norm), (Up, up), (Down, down), (Norm, second_norm));

  constexpr Features operator()(const Features& x, const Mask& mask) const {
    const auto in_heads = [](const auto& y) { return transpose<1, 2>(unflatten<2, heads, -1>(y)); };
    const Tensor attended =
        scaled_dot_product_attention(in_heads(query(x)), in_heads(key(x)), in_heads(value(x)),
                                     reshape<batch, 1, 1, length>(mask));
    const Features h = first_norm(x + mix(flatten<2>(transpose<1, 2>(attended))));
    return second_norm(h + down(gelu(up(h))));
  }
};

template <class W>
struct Model {
  using Words = nn::Embedding<30522, features>;
  using Positions = nn::Embedding<512, features>;
  using Segments = nn::Embedding<2, features>;
  using Layers = std::array<Layer<W>, 6>;
  ETCH_MODULE(Model, (Words, words), (Positions, positions), (Segments, segments), (Norm, norm), (Layers, layers));

  /// A vector of length 1 for each sentence: the mean of its tokens' features.
  constexpr Tensor<float, batch, features> operator()(const Tokens& tokens,
                                                      const Mask& mask) const {
    Features x = norm(words(tokens) + slice<0, 0, 1>(segments.weight) +
                      slice<0, 0, length>(positions.weight));
    for (const Layer<W>& layer : layers) x = layer(x, mask);
    return normalize(sum<1>(where(unsqueeze<2>(mask), x, 0)));
  }
};

struct Encode {
  constexpr auto operator()(const auto& model, const Tokens& tokens, const Mask& mask) const {
    return model(tokens, mask);
  }
};

}  // namespace minilm
