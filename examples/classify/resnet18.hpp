// ResNet-18 (He and others, 2015). Its members have the names that timm and torchvision give
// theirs.
#pragma once

#include <etch/etch.hpp>

namespace resnet {

using namespace etch;

template <int In, int Out, int Width, int Step = 1>
using Conv = nn::Conv2d<In, Out, Width, Stride<Step>, Padding<Width / 2>, NoBias>;

template <int In, int Out, int Step>
struct Block {
  using Shortcut = std::conditional_t<Step == 1, nn::Sequential<nn::Identity>,
                                      nn::Sequential<Conv<In, Out, 1, Step>, nn::BatchNorm2d<Out>>>;
  // clang-format off
  ETCH_MODULE(Block,
              (Conv<In, Out, 3, Step>, conv1), (nn::BatchNorm2d<Out>, bn1),
              (Conv<Out, Out, 3>, conv2), (nn::BatchNorm2d<Out>, bn2),
              (Shortcut, downsample));
  // clang-format on

  constexpr auto operator()(const auto& x, auto mode) {
    const Tensor h = relu(bn1(conv1(x), mode));
    return relu(bn2(conv2(h), mode) + downsample(x, mode));
  }
};

template <int In, int Out, int Step>
using Layer = nn::Sequential<Block<In, Out, Step>, Block<Out, Out, 1>>;

using Images = Tensor<float, batch, 3, data::height, data::width>;
using Features = Tensor<float, batch, 512, (data::height + 31) / 32, (data::width + 31) / 32>;

struct ResNet18 {
  // clang-format off
  ETCH_MODULE(ResNet18,
              (Conv<3, 64, 7, 2>, conv1), (nn::BatchNorm2d<64>, bn1),
              (Layer<64, 64, 1>, layer1), (Layer<64, 128, 2>, layer2),
              (Layer<128, 256, 2>, layer3), (Layer<256, 512, 2>, layer4),
              (nn::Linear<512, 1000>, fc));
  // clang-format on

  constexpr Features features(const Images& x, auto mode) {
    const Tensor stem = max_pool2d<3, Stride<2>, Padding<1>>(relu(bn1(conv1(x), mode)));
    return layer4(layer3(layer2(layer1(stem, mode), mode), mode), mode);
  }

  [[nodiscard]] constexpr auto head(const Features& x) const { return fc(mean<2, 3>(x)); }

  constexpr auto operator()(const Images& x, auto mode) { return head(features(x, mode)); }
};

}  // namespace resnet
