#include "compile/resnet50.hpp"

#include "workload.hpp"

using namespace etch;

namespace {

using Net = resnet50::Net<>;

const bool added =
    add_large_workload("resnet50_train", 64, [](auto executor, std::int64_t samples) {
      Rng rng{0};
      const auto net = nn::init<Net>(rng);
      const auto x = normal<Tensor<float, batch, 3, 224, 224>>(rng, {batch = samples});
      const optim::SGD<Net> sgd{{.lr = 1e-4, .momentum = 0.9}};
      return step_of(jit(Train<Classify>{}, executor), net, sgd, x,
                     random_labels<batch>(rng, 1000, sizes_of(x)));
    });

}  // namespace
