#pragma once

#include "workload.hpp"

namespace resnet {

using namespace etch;

template <int In, int Out, int Width, int Step = 1, int Parts = 1>
using ConvNorm = nn::Sequential<
    nn::Conv2d<In, Out, Width, Stride<Step>, Padding<Width / 2>, Groups<Parts>, NoBias>,
    nn::BatchNorm2d<Out>>;

template <int In, int Out, int Step>
struct Block {
  using Skip =
      std::conditional_t<Step == 1, nn::Sequential<nn::Identity>, ConvNorm<In, Out, 1, Step>>;
  ETCH_MODULE(Block, (ConvNorm<In, Out, 3, Step>, first), (ConvNorm<Out, Out, 3>, second), (Skip, skip));

  constexpr auto operator()(const auto& x, auto mode) {
    return relu(second(relu(first(x, mode)), mode) + skip(x, mode));
  }
};

template <int Classes, class... Stem>
using ResNet18 = nn::Sequential<Stem..., Block<64, 64, 1>, Block<64, 64, 1>, Block<64, 128, 2>,
                                Block<128, 128, 1>, Block<128, 256, 2>, Block<256, 256, 1>,
                                Block<256, 512, 2>, Block<512, 512, 1>, nn::AdaptiveAvgPool2d<1>,
                                nn::Flatten<>, nn::Linear<512, Classes>>;

}  // namespace resnet
