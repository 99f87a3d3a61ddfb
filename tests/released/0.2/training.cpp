// Parameter groups, averages, schedules, and training in 16 bits.
#include "../0.1/expect.hpp"

using namespace etch;

namespace {

using Layer = nn::Linear<1, 1>;
using One = Tensor<float, 1>;

void groups() {
  const Layer gradients{{{1}}, {1}};
  Layer net{{{4}}, {4}};
  optim::AdamW<Layer> adam{{.lr = 1, .weight_decay = 0.5}};
  adam.set_group(optim::biases_and_norms, {.weight_decay_factor = 0});
  const auto is_weight = [](const optim::ParameterInfo& parameter) {
    return parameter.name == "weight" && parameter.rank == 2 && !parameter.in_layer_norm;
  };
  adam.set_group(is_weight, optim::GroupOptions{.lr_factor = 0.5});
  adam.step(net, gradients);
  expect(net.weight, {2.5});
  expect(net.bias, {3});

  optim::SGD<Layer> sgd{{.lr = 1, .momentum = 0.5, .weight_decay = 1, .dampening = 0.75}};
  sgd.set_group(is_weight, {.lr_factor = 2, .weight_decay_factor = 0});
  expect(throws([&] { sgd.set_group([](const auto& p) { return p.rank == 3; }, {}); }));
  // The loss does not reach the bias, so that does not decay.
  auto step = jit([](Layer& layer, optim::SGD<Layer>& optimizer) {
    optimizer.step(layer, grad([](const Layer& at) { return sum(at.weight); })(layer));
  });
  step(net, sgd);
  step(net, sgd);
  expect(net.weight, {-1});
  expect(net.bias, {3});
}

struct Counted {
  ETCH_MODULE(Counted, (One, weight), (State<Scalar<std::int64_t>>, calls));
};

void averages() {
  Counted model{{8}, 1};
  optim::Ema<Counted> ema(optim::EmaOptions{.decay = 0.75});
  ema.update(model);
  for_each_tensor([](auto& x) { x *= 2; }, model);
  ema.update(model);
  expect(ema.average.weight, {10});
  expect(std::get<1>(leaves(ema.average)), {2});
}

void schedules() {
  using namespace optim;
  using Rates = Tensor<double, 3>;
  const auto at = [](const auto& schedule) { return Rates{schedule(0), schedule(2), schedule(5)}; };
  expect(at(StepLR{.lr = 8, .step_size = 2, .gamma = 0.5}), {8, 4, 2});
  expect(at(MultiStepLR{.lr = 8, .milestones = {1, 2}, .gamma = 0.5}), {8, 2, 2});
  expect(at(ExponentialLR{.lr = 8, .gamma = 0.5}), {8, 2, 0.25});
  expect(at(LinearLR{.lr = 8, .start_factor = 1, .end_factor = 0.5, .total_iters = 4}), {8, 6, 4});
  expect(at(CosineAnnealingLR{.lr = 8, .t_max = 4, .eta_min = 2}), {8, 5, 2});
  expect(at(CosineAnnealingWarmRestarts{.lr = 8, .t_0 = 2, .t_mult = 3, .eta_min = 2}), {8, 8, 5});
  const OneCycleLR cycle{
      .max_lr = 8, .total_steps = 6, .pct_start = 0.5, .div_factor = 4, .final_div_factor = 2};
  expect(at(cycle), {2, 8, 1});
  const Warmup warm{4, ExponentialLR{.lr = 8, .gamma = 0.5}};
  expect(at(warm), {2, 6, 4});
  expect(warm.steps == 4 && warm.then.lr == 8);

  ReduceLROnPlateau plateau(ReduceLROnPlateauOptions{
      .lr = 8, .factor = 0.5, .patience = 0, .threshold = 0.25, .min_lr = 3});
  expect(Rates{plateau(1), plateau(0.9), plateau(0.8)}, {8, 4, 3});
}

void sixteen_bits() {
  const Tensor<bfloat16, 2> x{1, 3};
  expect(stack((x + 256) - 256, cast<bfloat16>(x + 256) - 256), {1, 3, 0, 4});
  const float16 rounded = 2049.0F;
  expect(static_cast<float>(rounded) == 2048);
  expect(nn::Linear<1, 1, float16>{{{2}}, {1}}(One{1024.25}), {2049.5});

  // 257 is no bfloat16.
  static constexpr auto loss = [](const Layer& at, const One& input) { return sum(at(input)); };
  const auto [value, slopes] = value_and_grad(autocast<bfloat16>(loss))(Layer{{{2}}, {}}, One{257});
  expect(value, {512});
  expect(slopes.weight, {256});
}

}  // namespace

int main() {
  return run([] {
    groups();
    averages();
    schedules();
    sixteen_bits();
  });
}
