#pragma once

#include "workload.hpp"

namespace transformer {

using namespace etch;

template <int Features, int Heads>
struct Block {
  using Mlp = nn::Sequential<nn::LayerNorm<Features>, nn::Linear<Features, 4 * Features>,
                             nn::GELU<>, nn::Linear<4 * Features, Features>>;
  ETCH_MODULE(Block, (nn::LayerNorm<Features>, norm), (nn::MultiheadAttention<Features, Heads, IsCausal>, attention), (Mlp, mlp));

  template <class States>
  constexpr States operator()(const States& x) const {
    const States h = x + attention(norm(x));
    return h + mlp(h);
  }
};

template <int Words, int Context, int Features, class Layer, int Depth>
struct Model {
  static constexpr int words = Words;
  static constexpr int context = Context;

  ETCH_MODULE(Model, (nn::Embedding<Words, Features>, embedding), (Tensor<float, Context, Features>, position),
              (std::array<Layer, Depth>, blocks),
              (nn::Sequential<nn::LayerNorm<Features>, nn::Linear<Features, Words>>, head));
};

struct Loss {
  constexpr auto operator()(const auto& net, const auto& x, const auto& y) const {
    Tensor h = net.embedding(x) + net.position;
    for (const auto& block : net.blocks) h = block(h);
    return eval(cross_entropy(flatten<0, 1>(net.head(h)), flatten(y)));
  }
};

template <class Net>
inline constexpr auto train = [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  const auto tokens = [&] {
    return random_labels<batch, Net::context>(rng, Net::words, {batch = samples});
  };
  const auto x = tokens();
  return step_of(jit(Train<Loss>{}, executor), net, optim::Adam<Net>{}, x, tokens());
};

}  // namespace transformer
