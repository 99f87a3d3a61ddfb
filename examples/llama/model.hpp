// A Llama-style language model, with the member names of Hugging Face's. All its sizes are run-time
// extents. `W` says how the large weights are stored: float, bfloat16, or Quantized<8> or <4>.
#pragma once

#include <etch/etch.hpp>

namespace llama {

using namespace etch;

inline constexpr Runtime<struct Vocabulary> vocabulary;
inline constexpr Runtime<struct Hidden> hidden;
inline constexpr Runtime<struct Inner> inner;
inline constexpr Runtime<struct Heads> heads;
inline constexpr Runtime<struct KeyHeads> key_heads;
inline constexpr Runtime<struct Pairs> pairs;  // half of a head's size

using Tokens = Tensor<std::int64_t, 1, length>;
using Features = Tensor<float, 1, length, hidden>;

/// The numbers of a model that are not learned.
struct Constants {
  ETCH_MODULE(Constants, (Scalar<float>, eps), (Tensor<float, pairs>, frequencies));
};

/// Tells attention where each token is. Each feature in the first half of a head turns with its
/// partner in the second, by an angle that grows with the position.
struct Rotation {
  ETCH_MODULE(Rotation, (Tensor<float, length, 1, 1, pairs>, cosines), (Tensor<float, length, 1, 2, pairs>, sines));

  /// For tokens that follow `past` others.
  static constexpr Rotation of(const Tokens& tokens, const Scalar<std::int64_t>& past,
                               const Constants& constants) {
    const Tensor positions = arange<Tensor<std::int64_t, length, 1, 1, 1>>(sizes_of(tokens)) + past;
    const Tensor angles = cast<float>(positions) * constants.frequencies;
    return {cos(angles), sin(angles) * Tensor<float, 2, 1>{{-1}, {1}}};
  }

  /// From [1, length, heads, 2, pairs] to [1, heads, length, 2 * pairs].
  constexpr auto operator()(const Expression auto& given) const {
    const Tensor x = given;
    return transpose<1, 2>(flatten<3>(x * cosines + flip<3>(x) * sines));
  }
};

template <class W>
struct Attention {
  using Query = nn::Linear<hidden, heads * pairs * 2, NoBias, W>;
  using Key = nn::Linear<hidden, key_heads * pairs * 2, NoBias, W>;
  using Output = nn::Linear<heads * pairs * 2, hidden, NoBias, W>;
  ETCH_MODULE(Attention, (Query, q_proj), (Key, k_proj), (Key, v_proj), (Output, o_proj));

  /// `attend` takes the query, the key and the value.
  constexpr Features operator()(const Features& x, const Rotation& rotate,
                                const auto& attend) const {
    const Tensor query = rotate(unflatten<2, heads, 2, pairs>(q_proj(x)));
    const Tensor key = rotate(unflatten<2, key_heads, 2, pairs>(k_proj(x)));
    const Tensor value = transpose<1, 2>(unflatten<2, key_heads, -1>(v_proj(x)));
    return o_proj(flatten<2>(transpose<1, 2>(attend(query, key, value))));
  }
};

template <class W>
struct FeedForward {
  using Up = nn::Linear<hidden, inner, NoBias, W>;
  using Down = nn::Linear<inner, hidden, NoBias, W>;
  ETCH_MODULE(FeedForward, (Up, gate_proj), (Up, up_proj), (Down, down_proj));

  constexpr Features operator()(const Features& x) const {
    return down_proj(silu(gate_proj(x)) * up_proj(x));
  }
};

using Norm = nn::RMSNorm<hidden>;

template <class W>
struct Layer {
  ETCH_MODULE(Layer, (Norm, input_layernorm), (Attention<W>, self_attn), (Norm, post_attention_layernorm), (FeedForward<W>, mlp));

  constexpr Features operator()(const Features& x, const Rotation& rotation,
                                const Scalar<float>& eps, const auto& attend) const {
    const Features h = x + self_attn(rms_norm(x, input_layernorm.weight, eps), rotation, attend);
    return h + mlp(rms_norm(h, post_attention_layernorm.weight, eps));
  }
};

/// A row for each token. At 4 bits it would cost much accuracy, so it keeps 8.
template <class W>
using Table = nn::Embedding<vocabulary, hidden,
                            std::conditional_t<std::is_same_v<W, Quantized<4>>, Quantized<8>, W>>;

}  // namespace llama
