#pragma once

#include "workload.hpp"

namespace lstm {

using namespace etch;

using Net = nn::LSTM<64, 128>;
using Inputs = Tensor<float, length, batch, 64>;
using Outputs = Tensor<float, length, batch, 128>;

struct Loss {
  constexpr auto operator()(const Net& net, const Inputs& x, const Outputs& y) const {
    return mse_loss(net(x).first, y);
  }
};

struct Run {
  constexpr Outputs operator()(const Net& net, const Inputs& x) const { return net(x).first; }
};

template <int Steps>
inline constexpr auto train = [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  const auto x = normal<Inputs>(rng, {length = Steps, batch = samples});
  return step_of(jit(Train<Loss>{}, executor), net, optim::Adam<Net>{}, x,
                 normal<Outputs>(rng, sizes_of(x)));
};

template <int Steps>
inline constexpr auto infer = [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  return step_of(jit(Run{}, executor).freeze(net),
                 normal<Inputs>(rng, {length = Steps, batch = samples}));
};

}  // namespace lstm
