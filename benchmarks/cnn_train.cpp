#include <etch/etch.hpp>

#include "workloads.hpp"

using namespace etch;

namespace {

using Images = Tensor<float, batch, 1, 28, 28>;
using Labels = Tensor<std::int64_t, batch>;
using Net =
    nn::Sequential<nn::Conv2d<1, 32, 3, Padding<1>>, nn::ReLU, nn::MaxPool2d<2>,
                   nn::Conv2d<32, 64, 3, Padding<1>>, nn::ReLU, nn::MaxPool2d<2>, nn::Flatten<>,
                   nn::Linear<64 * 7 * 7, 128>, nn::ReLU, nn::Linear<128, 10>>;

constexpr auto loss = [](const Net& net, const Images& x, const Labels& y) {
  return cross_entropy(net(x), y);
};

constexpr auto train = [](Net& net, optim::Adam<Net>& adam, const Images& x, const Labels& y) {
  auto [value, gradients] = value_and_grad(loss)(net, x, y);
  adam.step(net, gradients);
  return value;
};

}  // namespace

Step cnn_train() {
  Rng rng{0};
  const Images x = normal<Images>(rng, {batch = 64});
  const Labels y = cast<std::int64_t>(10 * uniform<Tensor<float, batch>>(rng, sizes_of(x)));
  return [x, y, net = nn::init<Net>(rng), adam = optim::Adam<Net>{{.lr = 1e-3}},
          step = jit(train)]() mutable { step(net, adam, x, y); };
}
