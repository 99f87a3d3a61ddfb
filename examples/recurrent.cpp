// An LSTM learns to add the two marked numbers of a sequence. Each batch has another length.
#include <cstdio>
#include <random>

#include "common/device.hpp"
#include "common/progress.hpp"

using namespace etch;

namespace {

constexpr const char* usage = R"(usage: recurrent [--steps N] [--device cpu|cuda]

Trains for N steps (default 2000) on sequences of 5 to 40 numbers, and prints the mean error on
sequences of several lengths. Always answering 1 would be off by 0.33.
)";

/// Each position has a number from 0 to 1, and a mark.
using Sequences = Tensor<float, length, batch, 2>;

struct Adder {
  ETCH_MODULE(Adder, (nn::LSTM<2, 48>, lstm), (nn::Linear<48, 1>, head));

  constexpr auto operator()(const Sequences& x) const {
    const auto [hidden, cell] = lstm(x).second;
    return flatten(head(hidden));
  }
};

constexpr Sequences draw(Rng& rng, const Sizes& sizes) {
  using Column = Tensor<float, length, batch>;
  const Tensor marked = topk<2, 0>(uniform<Column>(rng, sizes)).second;
  return stack<2>(uniform<Column>(rng, sizes), scatter<0>(zeros<Column>(sizes), marked, 1));
}

constexpr auto answer(const Sequences& x) { return sum<0>(prod<2>(x)); }

constexpr auto train = [](Adder& net, optim::Adam<Adder>& adam, const Sequences& x) {
  auto [loss, gradients] =
      value_and_grad([&](const Adder& at) { return mse_loss(at(x), answer(x)); })(net);
  optim::clip_grad_norm(gradients, 1.0);
  adam.step(net, gradients);
  return loss;
};

constexpr auto run = [](const CommandLine& options, auto executor) {
  const int steps = options.count("--steps");
  Rng rng{0};
  auto net = nn::init<Adder>(rng);
  optim::Adam<Adder> adam;
  const optim::CosineAnnealingLR schedule{.lr = 0.02, .t_max = steps};
  auto step = jit(train, executor);
  std::mt19937_64 engine;
  Progress progress("steps", steps);
  for (int k = 0; k < steps; ++k) {
    adam.lr = schedule(k);
    const auto count = static_cast<std::int64_t>(5 + engine() % 36);
    progress.advance(1, step(net, adam, draw(rng, {length = count, batch = 64})).item());
  }

  auto error =
      jit([](const Adder& trained, const Sequences& x) { return l1_loss(trained(x), answer(x)); },
          executor)
          .freeze(net);
  for (const int count : {10, 40, 80})
    std::printf("length %d: error %.3f\n", count,
                error(draw(rng, {length = count, batch = 256})).item());
};

}  // namespace

int main(int argc, char** argv) {
  return Example{"recurrent", usage, {{{"--steps", "2000"}}}, on_device(run)}.main(argc, argv);
}
