// An LSTM's training step on a static length, which compile_time.py sets.
#include <etch/etch.hpp>
#include <iostream>

#ifndef STEPS
#define STEPS 100
#endif

using namespace etch;

using Net = nn::LSTM<64, 128>;
using Inputs = Tensor<float, STEPS, batch, 64>;

constexpr auto loss = [](const Net& net, const Inputs& x) { return mean(square(net(x).first)); };

int main() try {
  Rng rng{0};
  auto net = nn::init<Net>(rng);
  optim::Adam<Net> adam;
  auto step = jit([](Net& at, optim::Adam<Net>& optimizer, const Inputs& x) {
    auto [value, gradients] = value_and_grad(loss)(at, x);
    optimizer.step(at, gradients);
    return value;
  });
  std::cout << step(net, adam, normal<Inputs>(rng, {batch = 2})) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
