// ResNet-50 (He and others, 2015).
#pragma once

#include <etch/etch.hpp>

namespace resnet50 {

using namespace etch;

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
  ETCH_MODULE(Stage, (Bottleneck<In, Middle, Step>, first), (std::array<Bottleneck<4 * Middle, Middle, 1>, Blocks - 1>, rest));

  constexpr auto operator()(const auto& x, auto mode) {
    Tensor h = first(x, mode);
    for (auto& block : rest) h = block(h, mode);
    return h;
  }
};

/// Each stage has `Depth` times its usual blocks.
template <int Depth = 1>
using Net = nn::Sequential<ConvNorm<3, 64, 7, 2>, nn::ReLU, nn::MaxPool2d<3, Stride<2>, Padding<1>>,
                           Stage<64, 64, 1, 3 * Depth>, Stage<256, 128, 2, 4 * Depth>,
                           Stage<512, 256, 2, 6 * Depth>, Stage<1024, 512, 2, 3 * Depth>,
                           nn::AdaptiveAvgPool2d<1>, nn::Flatten<>, nn::Linear<2048, 1000>>;

}  // namespace resnet50
