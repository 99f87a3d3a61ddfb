// A network with every layer, and its training step.
#pragma once

#include <etch/etch.hpp>

namespace test {

template <class T>
struct SmallNet {
  using Images = etch::Tensor<T, etch::batch, 3, 14, 12>;
  using Labels = etch::Tensor<std::int64_t, etch::batch>;
  using Net = etch::nn::Sequential<
      etch::nn::Conv2d<3, 16, 3, etch::Padding<1>, T>, etch::nn::ReLU, etch::nn::MaxPool2d<2>,
      etch::nn::Conv2d<16, 20, 3, etch::Stride<2>, etch::NoBias, T>, etch::nn::BatchNorm<20, T>,
      etch::nn::ReLU, etch::nn::Flatten<>, etch::nn::Linear<20 * 3 * 2, 5, T>>;
  using Adam = etch::optim::Adam<Net>;

  static constexpr auto loss = [](Net& net, const Images& x, const Labels& y) {
    return cross_entropy(net(x, etch::nn::training), y);
  };

  static constexpr auto step = [](Net& net, Adam& adam, const Images& x, const Labels& y) {
    auto [value, gradients] = etch::value_and_grad(loss)(net, x, y);
    adam.step(net, gradients);
    return value;
  };

  static std::pair<Images, Labels> samples(etch::Rng& rng, std::int64_t count) {
    const Images x = etch::normal<Images>(rng, {etch::batch = count});
    return {x, etch::cast<std::int64_t>(
                   5 * etch::uniform<etch::Tensor<T, etch::batch>>(rng, sizes_of(x)))};
  }
};

}  // namespace test
