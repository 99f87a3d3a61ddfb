#include "resnet.hpp"

using namespace resnet;

namespace {

using Net = ResNet18<10, ConvNorm<3, 64, 3>, nn::ReLU>;

const bool added = add_workload("resnet18_train", 32, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  const auto x = normal<Tensor<float, batch, 3, 32, 32>>(rng, {batch = samples});
  const optim::SGD<Net> sgd{{.lr = 0.01, .momentum = 0.9}};
  return step_of(jit(Train<Classify>{}, executor), net, sgd, x,
                 random_labels<batch>(rng, 10, sizes_of(x)));
});

}  // namespace
