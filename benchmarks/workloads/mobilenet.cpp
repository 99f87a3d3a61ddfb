#include "resnet.hpp"

using namespace resnet;

namespace {

/// MobileNet-v2's block (Sandler and others, 2018).
template <int In, int Out, int Step = 1, int Wide = 6 * In>
struct Inverted {
  using Widen = std::conditional_t<Wide == In, nn::Identity,
                                   nn::Sequential<ConvNorm<In, Wide, 1>, nn::ReLU6>>;
  using Layers =
      nn::Sequential<Widen, ConvNorm<Wide, Wide, 3, Step, Wide>, nn::ReLU6, ConvNorm<Wide, Out, 1>>;
  ETCH_MODULE(Inverted, (Layers, layers));

  constexpr auto operator()(const auto& x, auto mode) {
    if constexpr (In == Out) {
      return x + layers(x, mode);
    } else {
      return layers(x, mode);
    }
  }
};

using Net =
    nn::Sequential<ConvNorm<3, 32, 3, 2>, nn::ReLU6, Inverted<32, 16, 1, 32>, Inverted<16, 24, 2>,
                   Inverted<24, 24>, Inverted<24, 32, 2>, Inverted<32, 32>, Inverted<32, 32>,
                   Inverted<32, 64, 2>, Inverted<64, 64>, Inverted<64, 64>, Inverted<64, 64>,
                   Inverted<64, 96>, Inverted<96, 96>, Inverted<96, 96>, Inverted<96, 160, 2>,
                   Inverted<160, 160>, Inverted<160, 160>, Inverted<160, 320>,
                   ConvNorm<320, 1280, 1>, nn::ReLU6, nn::AdaptiveAvgPool2d<1>, nn::Flatten<>,
                   nn::Linear<1280, 100>>;

const bool added = add_workload("mobilenet_train", 16, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  const auto x = normal<Tensor<float, batch, 3, 96, 96>>(rng, {batch = samples});
  const optim::SGD<Net> sgd{{.lr = 1e-4, .momentum = 0.9}};
  return step_of(jit(Train<Classify>{}, executor), net, sgd, x,
                 random_labels<batch>(rng, 100, sizes_of(x)));
});

}  // namespace
