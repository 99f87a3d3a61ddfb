// Parameter groups, dampening, moving averages and learning rates.
#include "support/pytorch.hpp"

using namespace test;

namespace {

using Net =
    nn::Sequential<nn::Linear<3, 4, double>, nn::LayerNorm<4, double>, nn::Linear<4, 2, double>>;
using Rows = Tensor<double, 5, 3>;

constexpr auto loss = [](const Net& net, const Rows& x) { return sum(square(net(x))); };

constexpr auto step = [](Net& net, auto& optimizer, optim::Ema<Net>& ema, const Rows& x) {
  optimizer.step(net, grad(loss)(net, x));
  ema.update(net);
};

/// Steps alternate between jit and statements, with a round trip through a file after each.
template <class Optimizer>
void check_training(const std::string& name, Optimizer optimizer) {
  optimizer.set_group(optim::biases_and_norms, {.weight_decay_factor = 0});
  optimizer.set_group([](const optim::ParameterInfo& p) { return p.name.starts_with("2."); },
                      {.lr_factor = 0.1});
  auto net = filled<Net>();
  optim::Ema<Net> ema{{.decay = 0.8}};
  auto compiled = jit(step);
  for (int k = 0; k < 4; ++k) {
    const auto x = wave<Rows>("x" + std::to_string(k));
    if (k % 2 == 0) compiled(net, optimizer, ema, x);
    if (k % 2 == 1) step(net, optimizer, ema, x);
    optimizer = load<Optimizer>(to_bytes(optimizer));
  }
  check_against(name, std::pair{net, ema.average});
}

}  // namespace

TEST_CASE("parameter groups, dampening and the moving average are PyTorch's") {
  check_training(
      "sgd_groups",
      optim::SGD<Net>{{.lr = 0.1, .momentum = 0.9, .weight_decay = 0.2, .dampening = 0.3}});
  check_training("adamw_groups", optim::AdamW<Net>{{.lr = 0.1, .weight_decay = 0.2}});
}

TEST_CASE("a file without groups resets them, and a group must have members") {
  optim::Adam<Net> adam;
  const auto plain = to_bytes(adam);
  adam.set_group(optim::biases_and_norms, {.lr_factor = 2});
  CHECK(elements(adam.lr_factors) == std::vector<double>{1, 2, 2, 2, 1, 2});
  load(plain, adam);
  CHECK(elements(adam.lr_factors) == std::vector<double>(6, 1));
  CHECK_ERROR(adam.set_group([](const auto& p) { return p.name == "typo"; }, {.lr_factor = 2}),
              "no parameter");
  CHECK_ERROR(adam.set_group(optim::biases_and_norms, {.lr_factor = -1}), "at least 0");
}

TEST_CASE("a moving average takes State, copies integers, and takes run-time sizes") {
  using Norm = nn::BatchNorm<length>;
  Rng rng;
  auto norm = nn::init<Norm>(rng, {length = 2});
  optim::Ema<Norm> ema{{.decay = 0.75}};
  optim::Ema<Norm> twin = ema;
  auto update = jit([](optim::Ema<Norm>& own, const Norm& now) { own.update(now); });
  for (int k = 0; k < 2; ++k) {
    ema.update(norm);
    update(twin, norm);
    norm.running_var += 4;
    norm.num_batches_tracked += 1;
  }
  CHECK(elements(ema.average.running_var) == Floats{2, 2});
  CHECK(ema.average.num_batches_tracked.item() == 1);
  CHECK(numbers_in(twin) == numbers_in(ema));
}

TEST_CASE("the schedules are PyTorch's") {
  using namespace optim;
  std::vector<double> rates;
  const auto add = [&](const auto& schedule) {
    for (int k = 0; k < 12; ++k) rates.push_back(schedule(k));
  };
  add(StepLR{.lr = 0.5, .step_size = 5, .gamma = 0.3});
  add(MultiStepLR{.lr = 0.5, .milestones = {2, 7}});
  add(ExponentialLR{.lr = 0.5, .gamma = 0.9});
  add(LinearLR{.lr = 0.5});
  add(CosineAnnealingLR{.lr = 0.5, .t_max = 11, .eta_min = 0.1});
  add(CosineAnnealingWarmRestarts{.lr = 0.5, .t_0 = 3, .t_mult = 2});
  add(OneCycleLR{.max_lr = 0.5, .total_steps = 13});
  check_numbers("schedules", rates);

  ReduceLROnPlateau plateau{{.lr = 0.5, .patience = 1, .min_lr = 0.01}};
  rates = {0.5};
  for (const double value : {5.0, 4.0, 4.0, 4.0, 3.0, 3.5, 2.0, 2.0, 2.0, 2.0, 2.0})
    rates.push_back(plateau(value));
  check_numbers("plateau", rates);

  const Warmup warm{4, CosineAnnealingLR{.lr = 1, .t_max = 2}};
  CHECK(std::vector{warm(0), warm(3), warm(4), warm(6), warm(9)} ==
        std::vector<double>{0.25, 1, 1, 0, 0});
  CHECK_ERROR((StepLR{.lr = 1, .step_size = 0}(1)), "StepLR: a number of steps is 0");
  CHECK_ERROR(warm(-1), "the step is -1");
}
