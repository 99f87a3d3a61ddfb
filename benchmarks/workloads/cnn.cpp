#include "workload.hpp"

using namespace etch;

namespace {

using Images = Tensor<float, batch, 1, 28, 28>;
using Net =
    nn::Sequential<nn::Conv2d<1, 32, 3, Padding<1>>, nn::ReLU, nn::MaxPool2d<2>,
                   nn::Conv2d<32, 64, 3, Padding<1>>, nn::ReLU, nn::MaxPool2d<2>, nn::Flatten<>,
                   nn::Linear<64 * 7 * 7, 128>, nn::ReLU, nn::Linear<128, 10>>;

const bool added = add_workload("cnn_train", 64, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  const auto x = normal<Images>(rng, {batch = samples});
  return step_of(jit(Train<Classify>{}, executor), net, optim::Adam<Net>{}, x,
                 random_labels<batch>(rng, 10, sizes_of(x)));
});

}  // namespace
