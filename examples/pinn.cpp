// A physics-informed network solves the damped oscillator u'' + 2 d u' + k u = 0, with u(0) = 1 and
// u'(0) = 0, from the equation alone. Its gradient is a third derivative.
#include <cmath>
#include <cstdio>

#include "common/device.hpp"
#include "common/progress.hpp"

using namespace etch;

namespace {

constexpr const char* usage = R"(usage: pinn [--steps N] [--device cpu|cuda]

Trains for N steps (default 5000), and prints the largest difference from the exact solution.
)";

constexpr double damping = 0.5;
constexpr double stiffness = 9;
constexpr double duration = 3;

using Times = Tensor<double, batch, 1>;
using Net = nn::Sequential<nn::Linear<1, 32, double>, nn::Tanh, nn::Linear<32, 32, double>,
                           nn::Tanh, nn::Linear<32, 1, double>>;

/// In this form it meets both initial conditions, whatever the network gives.
constexpr Times solution(const Net& net, const Times& t) {
  return 1 + square(tanh(2 * t)) * net(2 * t - duration);
}

constexpr Scalar<double> residual(const Net& net, const Times& t) {
  // The rows are independent, so a tangent of ones gives each its own derivative.
  const Times one = ones<Times>(sizes_of(t));
  const auto position = [&](const Times& at) { return solution(net, at); };
  const auto with_velocity = [&](const Times& at) { return jvp(position, at, one); };
  const auto [state, change] = jvp(with_velocity, t, one);
  return mean(square(change.second + 2 * damping * state.second + stiffness * state.first));
}

constexpr auto train = [](Net& net, optim::Adam<Net>& adam, Rng& rng) {
  const Times t = duration * uniform<Times>(rng, {batch = 128});
  auto [value, gradients] = value_and_grad([&](const Net& at) { return residual(at, t); })(net);
  adam.step(net, gradients);
  return value;
};

constexpr auto run = [](const CommandLine& options, auto executor) {
  const int steps = options.count("--steps");
  Rng rng{0};
  auto net = nn::init<Net>(rng);
  optim::Adam<Net> adam;
  auto step = jit(train, executor);
  Progress progress("steps", steps);
  for (int k = 0; k < steps; ++k) {
    adam.lr = 1e-2 * (1 - progress.fraction());
    progress.advance(1, step(net, adam, rng).item());
  }

  const Times t = arange<Times>({batch = 301}) * (duration / 300);
  const double frequency = std::sqrt(stiffness - damping * damping);
  const Times exact =
      exp(-damping * t) * (cos(frequency * t) + damping / frequency * sin(frequency * t));
  std::printf("largest error %.5f\n", amax(abs(solution(net, t) - exact)).item());
};

}  // namespace

int main(int argc, char** argv) {
  return Example{"pinn", usage, {{{"--steps", "5000"}}}, on_device(run)}.main(argc, argv);
}
