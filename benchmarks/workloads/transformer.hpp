#pragma once

#include "workload.hpp"

namespace transformer {

using namespace etch;

constexpr int words = 256;
constexpr int context = 128;
constexpr int features = 128;

using Tokens = Tensor<std::int64_t, batch, context>;
using States = Tensor<float, batch, context, features>;

struct Block {
  using Mlp = nn::Sequential<nn::LayerNorm<features>, nn::Linear<features, 4 * features>,
                             nn::GELU<>, nn::Linear<4 * features, features>>;
  ETCH_MODULE(Block, (nn::LayerNorm<features>, norm), (nn::MultiheadAttention<features, 4, IsCausal>, attention), (Mlp, mlp));

  constexpr States operator()(const States& x) const {
    const States h = x + attention(norm(x));
    return h + mlp(h);
  }
};

template <class... Blocks>
struct Net {
  ETCH_MODULE(Net, (nn::Embedding<words, features>, embedding), (Tensor<float, context, features>, position),
              (nn::Sequential<Blocks..., nn::LayerNorm<features>, nn::Linear<features, words>>, layers));
};

struct Loss {
  constexpr auto operator()(const auto& net, const Tokens& x, const Tokens& y) const {
    return cross_entropy(flatten<0, 1>(net.layers(net.embedding(x) + net.position)), flatten(y));
  }
};

template <class... Blocks>
inline constexpr auto train = [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net<Blocks...>>(rng);
  const Tokens x = random_labels<batch, context>(rng, words, {batch = samples});
  return step_of(jit(Train<Loss>{}, executor), net, optim::Adam<Net<Blocks...>>{}, x,
                 random_labels<batch, context>(rng, words, sizes_of(x)));
};

}  // namespace transformer
