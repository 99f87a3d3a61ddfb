#include "workload.hpp"

using namespace etch;

namespace {

using Net = nn::Sequential<nn::Linear<784, 2048>, nn::ReLU, nn::Linear<2048, 2048>, nn::ReLU,
                           nn::Linear<2048, 10>>;

const bool added = add_workload("mlp_train", 256, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  const auto x = normal<Tensor<float, batch, 784>>(rng, {batch = samples});
  return step_of(jit(Train<Classify>{}, executor), net, optim::Adam<Net>{}, x,
                 random_labels<batch>(rng, 10, sizes_of(x)));
});

}  // namespace
