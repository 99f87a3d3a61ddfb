#include "resnet.hpp"

using namespace resnet;

namespace {

using Net =
    ResNet18<1000, ConvNorm<3, 64, 7, 2>, nn::ReLU, nn::MaxPool2d<3, Stride<2>, Padding<1>>>;

const bool added = add_workload("resnet18_infer", 1, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  return step_of(jit(Infer{}, executor).freeze(net),
                 normal<Tensor<float, batch, 3, 224, 224>>(rng, {batch = samples}));
});

}  // namespace
