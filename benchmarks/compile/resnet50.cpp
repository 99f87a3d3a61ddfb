// A whole training step of ResNet-50, to be compiled by compile_time.py. With -DDEPTH=2, each stage
// has twice the blocks.
#include <cstdio>
#include <etch/etch.hpp>

#ifndef DEPTH
#define DEPTH 1
#endif

using namespace etch;

namespace {

template <int In, int Out, int Width, int Step = 1>
using ConvNorm =
    nn::Sequential<nn::Conv2d<In, Out, Width, Stride<Step>, Padding<Width / 2>, NoBias>,
                   nn::BatchNorm2d<Out>>;

template <int In, int Middle, int Step>
struct Bottleneck {
  using Shortcut =
      std::conditional_t<In == 4 * Middle, nn::Identity, ConvNorm<In, 4 * Middle, 1, Step>>;
  ETCH_MODULE(Bottleneck, (ConvNorm<In, Middle, 1>, narrow), (ConvNorm<Middle, Middle, 3, Step>, mix),
              (ConvNorm<Middle, 4 * Middle, 1>, widen), (Shortcut, shortcut));

  constexpr auto operator()(const auto& x, auto mode) {
    return relu(widen(relu(mix(relu(narrow(x, mode)), mode)), mode) + shortcut(x, mode));
  }
};

template <int In, int Middle, int Step, int Blocks>
struct Stage {
  ETCH_MODULE(Stage, (Bottleneck<In, Middle, Step>, first), (std::array<Bottleneck<4 * Middle, Middle, 1>, DEPTH * Blocks - 1>, rest));

  constexpr auto operator()(const auto& x, auto mode) {
    Tensor h = first(x, mode);
    for (auto& block : rest) h = block(h, mode);
    return h;
  }
};

using Net = nn::Sequential<ConvNorm<3, 64, 7, 2>, nn::ReLU, nn::MaxPool2d<3, Stride<2>, Padding<1>>,
                           Stage<64, 64, 1, 3>, Stage<256, 128, 2, 4>, Stage<512, 256, 2, 6>,
                           Stage<1024, 512, 2, 3>, nn::AdaptiveAvgPool2d<1>, nn::Flatten<>,
                           nn::Linear<2048, 1000>>;
using Images = Tensor<float, batch, 3, 224, 224>;
using Labels = Tensor<std::int64_t, batch>;

constexpr auto loss = [](Net& net, const Images& x, const Labels& y) {
  return cross_entropy(net(x, nn::training), y);
};

constexpr auto train = [](Net& net, optim::Adam<Net>& adam, const Images& x, const Labels& y) {
  auto [value, gradients] = value_and_grad(loss)(net, x, y);
  adam.step(net, gradients);
  return value;
};

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  Rng rng{0};
  auto net = nn::init<Net>(rng);
  optim::Adam<Net> adam;
  const Images x = normal<Images>(rng, {batch = 2});
  auto step = jit(train);
  const Labels y{1, 2};
  std::printf("%zu kernels\n", step.plan(net, adam, x, y).kernels.size());
  for (int k = 0; k < 3; ++k) std::printf("%f\n", step(net, adam, x, y).item());
}
