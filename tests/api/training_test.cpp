#include <numeric>

#include "support/small_net.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Small = SmallNet<double>;

std::vector<double> parameters(const Small::Net& net) {
  std::vector<double> all;
  for_each_parameter(
      [&](const auto& p) { all.insert(all.end(), p.values().begin(), p.values().end()); }, net);
  return all;
}

/// The parameters after some steps on batches of two sizes.
template <class Step>
std::vector<double> trained(Step step) {
  Rng rng{2};
  auto net = nn::init<Small::Net>(rng);
  Small::Adam adam{{.lr = 0.01}};
  for (const int count : {96, 7, 96}) {
    const auto [x, y] = Small::samples(rng, count);
    step(net, adam, x, y);
  }
  CHECK(net.get<4>().num_batches_tracked.item() == 3);
  return parameters(net);
}

struct ModeProbe {
  constexpr auto operator()(const Scalar<float>& x, auto mode) const {
    if constexpr (requires { mode.rng; }) {
      return x + uniform<Scalar<float>>(mode.rng);
    } else {
      return x + (mode.is_training ? 10 : 20);
    }
  }
};

}  // namespace

TEST_CASE("a network's gradient matches finite differences") {
  Rng rng{1};
  auto net = nn::init<Small::Net>(rng);
  const auto direction = nn::init<Small::Net>(rng);
  const auto [x, y] = Small::samples(rng, 6);
  const auto loss_at = [&, &x = x, &y = y](double distance) {
    auto moved = net;
    for_each_parameter([&](auto& p, const auto& d) { p += distance * d; }, moved, direction);
    return Small::loss(moved, x, y).item();
  };
  const auto gradient = parameters(value_and_grad(Small::loss)(net, x, y).second);
  const double slope =
      std::inner_product(gradient.begin(), gradient.end(), parameters(direction).begin(), 0.0);
  CHECK(slope == Approx((loss_at(1e-6) - loss_at(-1e-6)) / 2e-6).epsilon(1e-7));
}

TEST_CASE("a step gives the same bits each time, and the same values with and without jit") {
  const auto first = trained(jit(Small::step, Host{2}));
  CHECK(trained(jit(Small::step, Host{2})) == first);
  CHECK_THAT(trained(jit(Small::step, Host{1})), Catch::Approx(first).margin(1e-9).epsilon(0));
  CHECK_THAT(trained(Small::step), Catch::Approx(first).margin(1e-9).epsilon(0));
}

TEST_CASE("training fits a batch, and a new learning rate needs no new step") {
  Rng rng{3};
  auto net = nn::init<Small::Net>(rng);
  Small::Adam adam{{.lr = 0.01}};
  const auto [x, y] = Small::samples(rng, 32);
  auto step = jit(Small::step);
  for (int i = 0; i < 60; ++i) step(net, adam, x, y);
  auto predict = jit([](const Small::Net& net, const Small::Images& x) {
                   return argmax<1>(net(x, nn::inference));
                 }).freeze(net);
  CHECK(elements(predict(x)) == elements(y));

  const auto before = parameters(net);
  adam.lr = 0;
  step(net, adam, x, y);
  CHECK(parameters(net) == before);
}

TEST_CASE("Adam's first steps are those of its definition") {
  Scalar<double> p = 1;
  optim::Adam<Scalar<double>> adam{{.lr = 0.1, .betas = {0.5, 0.75}, .eps = 0, .weight_decay = 1}};
  adam.step(p, 3);  // the gradient with decay is 4, and the first step is lr
  CHECK(p.item() == Approx(0.9));
  adam.step(p, 1.1);  // 2: the mean is 2 / 0.75, and the mean square 4 / 0.4375
  CHECK(p.item() == Approx(0.9 - 0.1 * (2 / 0.75) / std::sqrt(4 / 0.4375)));
  CHECK_ERROR(optim::Adam<Scalar<double>>({.betas = {1, 0.9}}), "betas");
}

TEST_CASE("layers start as PyTorch's do") {
  Rng rng{4};
  const auto [conv, norm] =
      nn::init<std::pair<nn::Conv2d<32, 64, 5, Groups<2>>, nn::BatchNorm<2>>>(rng);
  const float bound = 1 / std::sqrt(16.0F * 25);
  CHECK(amax(conv.weight).item() == Approx(bound).epsilon(0.001));
  CHECK(amin(conv.weight).item() == Approx(-bound).epsilon(0.001));
  CHECK(amax(abs(conv.bias)).item() == Approx(bound).epsilon(0.1));
  CHECK(elements(concat(norm.weight, norm.bias, norm.running_mean, norm.running_var)) ==
        Floats{1, 1, 0, 0, 0, 0, 1, 1});
}

TEST_CASE("batch norm tracks statistics only in training, and survives a lone sample") {
  using Column = Tensor<float, batch, 1>;
  Rng rng{1};
  auto norm = nn::init<nn::BatchNorm<1, Momentum<0.5>, Eps<0.0>>>(rng);
  CHECK(elements(norm(Column{{2}, {6}}, nn::training)) == Floats{-1, 1});
  CHECK(norm.running_mean.item() == 2);
  CHECK(norm.running_var.item() == 4.5);
  CHECK(eval(norm(Column{{5}}, nn::inference))(0, 0) == Approx(std::sqrt(2.0)));
  CHECK(norm.num_batches_tracked.item() == 1);
  static_cast<void>(norm(Column{{2}}, nn::training));
  static_cast<void>(norm(Column{}, nn::training));
  CHECK(norm.running_mean.item() == 2);
  CHECK(norm.running_var.item() == 4.5);
}

TEST_CASE("Sequential passes the mode to the layers that take one") {
  const nn::Sequential<nn::ReLU, nn::Sequential<ModeProbe>, nn::ReLU> net;
  const Scalar<float> x = -1;
  Rng rng{1};
  CHECK(net(x, nn::training).item() == 10);
  CHECK(net(x, nn::inference).item() == 20);
  CHECK(net(x, nn::training(rng)).item() < 1);
  CHECK(rng.draws.item() == 1);
}
