// A whole training step of ResNet-50, to be compiled by compile_time.py. With -DDEPTH=2, each stage
// has twice the blocks.
#include "resnet50.hpp"

#include <cstdio>

#ifndef DEPTH
#define DEPTH 1
#endif

using namespace etch;

namespace {

using Net = resnet50::Net<DEPTH>;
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
