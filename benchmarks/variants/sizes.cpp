#include "workloads/resnet.hpp"

using namespace resnet;
using data::height, data::width;

namespace {

using Net =
    ResNet18<1000, ConvNorm<3, 64, 7, 2>, nn::ReLU, nn::MaxPool2d<3, Stride<2>, Padding<1>>>;
using Fixed = Tensor<float, batch, 3, 333, 500>;
using Free = Tensor<float, batch, 3, height, width>;

template <class Images>
constexpr auto infer = [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  return step_of(jit(Infer{}, executor).freeze(net), Images(normal<Fixed>(rng, {batch = samples})));
};

template <class Images>
constexpr auto train = [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto net = nn::init<Net>(rng);
  return step_of(jit(Train<Classify>{}, executor), net, optim::Adam<Net>{},
                 Images(normal<Fixed>(rng, {batch = samples})),
                 random_labels<batch>(rng, 1000, {batch = samples}));
};

/// Each call has other sizes than the one before, and as many pixels.
constexpr auto turning = [](auto executor, std::int64_t samples) {
  Rng rng{0};
  auto frozen = jit(Infer{}, executor).freeze(nn::init<Net>(rng));
  const auto shared = std::make_shared<decltype(frozen)>(std::move(frozen));
  const Free wide = normal<Fixed>(rng, {batch = samples});
  const auto tall = normal<Free>(rng, {batch = samples, height = 500, width = 333});
  return Step{[=, turned = false]() mutable { (*shared)((turned = !turned) ? tall : wide); },
              [=] {
                const Tensor logits = (*shared)(wide);
                return std::vector<double>(logits.values().begin(), logits.values().end());
              },
              [=] { return shared->plan(wide); }};
};

const bool added =
    add_workload("infer_static", 1, infer<Fixed>) &&
    add_workload("infer_run_time", 1, infer<Free>) && add_workload("infer_changing", 1, turning) &&
    add_workload("train_static", 2, train<Fixed>) && add_workload("train_run_time", 2, train<Free>);

}  // namespace
