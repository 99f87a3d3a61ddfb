// What the optimizers start from, what they leave alone, and their state's sizes.
#include "support/dice.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Number = Scalar<double>;
using Line = Tensor<float, length>;
using Pair = Tensor<float, 2>;

constexpr float infinity = std::numeric_limits<float>::infinity();

struct Heads {
  ETCH_MODULE(Heads, (Number, first), (Number, second), (State<Number>, note));
  constexpr Heads() : first(2), second(3), note(Number(4)) {}
};

using AdamW = optim::AdamW<Heads>;
using Sgd = optim::SGD<Heads>;

constexpr optim::AdamWOptions adamw_options{.lr = 0.1, .weight_decay = 0.5};
constexpr optim::SGDOptions sgd_options{.lr = 0.1, .momentum = 0.5, .weight_decay = 0.5};

constexpr auto first_loss = [](const Heads& at) {
  return square(at.first * stop_gradient(at.second));
};
constexpr auto second_loss = [](const Heads& at) { return square(at.second); };

/// One parameter under PyTorch's AdamW, which counts its steps for each.
struct PlainAdamW {
  double value;
  double mean = 0;
  double mean_square = 0;
  int steps = 0;

  void step(double gradient) {
    ++steps;
    mean = 0.9 * mean + 0.1 * gradient;
    mean_square = 0.999 * mean_square + 0.001 * gradient * gradient;
    value = value * (1 - 0.1 * 0.5) -
            0.1 * mean / (1 - std::pow(0.9, steps)) /
                (std::sqrt(mean_square / (1 - std::pow(0.999, steps))) + 1e-8);
  }
};

template <class Loss>
struct Train {
  constexpr void operator()(Heads& heads, auto& optimizer) const {
    optimizer.step(heads, grad(Loss{})(heads));
  }
};

/// Whether an optimizer with a decay leaves `second` alone.
bool spares_second(const Heads& gradients) {
  Heads heads;
  Sgd(sgd_options).step(heads, gradients);
  return heads.second.item() == 3;
}

}  // namespace

TEST_CASE("a parameter that the loss does not reach is left alone, and its step does not count") {
  auto train_first = jit(Train<decltype(first_loss)>{});
  auto train_second = jit(Train<decltype(second_loss)>{});
  auto apply = jit([](Heads& heads, AdamW& adam, const Heads& g) { adam.step(heads, g); });
  auto first_gradients = jit(grad(first_loss));
  for (int seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    Heads heads;
    AdamW adam(adamw_options);
    PlainAdamW first{2};
    PlainAdamW second{3};
    for (int step = 0; step < 12; ++step) {
      const bool moves_first = dice.one_in(2);
      const Heads gradients = moves_first ? first_gradients(heads) : grad(second_loss)(heads);
      switch (dice.between(0, 2)) {
        case 0: adam.step(heads, gradients); break;
        case 1: apply(heads, adam, gradients); break;
        default: moves_first ? train_first(heads, adam) : train_second(heads, adam);
      }
      moves_first ? first.step(2 * first.value * second.value * second.value)
                  : second.step(2 * second.value);
      REQUIRE(heads.first.item() == Approx(first.value).epsilon(1e-12));
      REQUIRE(heads.second.item() == Approx(second.value).epsilon(1e-12));
    }
  }
}

TEST_CASE("SGD keeps the velocity of an unreached parameter, and decays a computed zero") {
  Heads heads;
  Sgd sgd(sgd_options);
  Train<decltype(second_loss)>{}(heads, sgd);
  CHECK(heads.first.item() == 2);
  CHECK(heads.second.item() == Approx(2.25));
  jit(Train<decltype(first_loss)>{})(heads, sgd);
  CHECK(heads.second.item() == Approx(2.25));
  CHECK(sgd.momentum_buffer.second.item() == 7.5);
  CHECK_FALSE(spares_second(grad([](const Heads& at) { return at.first + 0 * at.second; })(heads)));
}

TEST_CASE("a gradient stays unreached until something is computed into it") {
  const Heads gradients = grad(first_loss)(Heads{});
  const Heads others = grad(second_loss)(Heads{});
  constexpr auto accumulate = [](Heads total, const Heads& more) {
    for_each_parameter([](auto& own, const auto& other) { (own += other) /= 2; }, total, more);
    optim::clip_grad_norm(total, 1);
    return total;
  };
  CHECK(spares_second(accumulate(gradients, gradients)));
  CHECK(spares_second(jit(accumulate)(gradients, gradients)));
  CHECK_FALSE(spares_second(accumulate(gradients, others)));
  CHECK_FALSE(spares_second(jit(accumulate)(others, gradients)));

  Heads a = gradients;
  Heads b = others;
  jit([](Heads& x, Heads& y) { std::swap(x, y); })(a, b);
  CHECK((!spares_second(a) && spares_second(b)));
  b.second.mutable_values()[0] = 0;
  CHECK_FALSE(spares_second(b));
}

TEST_CASE("state and gradients start from zeros, whatever the module's constructor does") {
  const AdamW adam;
  CHECK(elements(stack(adam.exp_avg.first, adam.exp_avg_sq.second, Sgd{}.momentum_buffer.first,
                       grad(second_loss)(Heads{}).note)) == std::vector<double>{0, 0, 0, 0});
  static constexpr auto product = custom_jvp(
      [](const Heads& at) { return at.first * at.second; },
      [](const Heads&, const Number&, const Heads& d) { return d.first + 10 * d.second + d.note; });
  CHECK(grad([](const Heads& at) { return product(at); })(Heads{}).second.item() == 10);
}

TEST_CASE("a hyperparameter of 0 turns its term off, even beside an infinity") {
  Pair weights{-infinity, 1};
  optim::Adam<Pair> adam{{.lr = 0.5, .betas = {0, 0}}};
  adam.exp_avg = adam.exp_avg_sq = Pair{infinity, infinity};
  adam.step(weights, Pair{0, 2});
  CHECK(elements(weights) == Floats{-infinity, 0.5});

  optim::SGD<Pair> sgd{{.lr = 0.5}};
  Pair spoilt;
  sgd.step(spoilt, Pair{infinity, infinity});
  sgd.step(weights, Pair{1, 1});
  CHECK(elements(weights) == Floats{-infinity, 0});
  sgd.momentum = 0.9;
  sgd.step(weights, Pair{1, 1});
  CHECK(elements(weights) == Floats{-infinity, -0.5});
}

TEMPLATE_TEST_CASE("an optimizer's state takes its sizes at the first step", "",
                   (optim::Adam<std::pair<Line, State<Line>>>),
                   (optim::SGD<std::pair<Line, State<Line>>>)) {
  using Tree = std::pair<Line, State<Line>>;
  constexpr auto step = [](Tree& tree, TestType& optimizer) {
    optimizer.step(tree, grad([](const Tree& at) { return sum(at.first); })(tree));
  };
  auto compiled = jit(step);
  const bool eagerly = GENERATE(false, true);
  Tree tree{Line{1, 2, 3}, Line{0, 0, 0}};
  auto optimizer = load<TestType>(to_bytes(TestType{{.lr = 0.5}}));
  eagerly ? step(tree, optimizer) : compiled(tree, optimizer);
  optimizer = load<TestType>(to_bytes(optimizer));
  compiled(tree, optimizer);
  CHECK(distance(tree.first, Line{0, 1, 2}) < 1e-6);
  Tree longer{Line{1, 2, 3, 4}, Line{0, 0, 0, 0}};
  CHECK_ERROR(compiled(longer, optimizer), "length is");
}

TEST_CASE("a file keeps Adam's skipped steps, and one without any sets them to 0") {
  Heads heads;
  AdamW adam(adamw_options);
  const auto fresh = to_bytes(adam);
  adam.step(heads, grad(first_loss)(heads));
  CHECK(elements(load<AdamW>(to_bytes(adam)).skipped_steps) == Integers{0, 1});
  CHECK(load(fresh, adam).missing.empty());
  CHECK(elements(adam.skipped_steps) == Integers{0, 0});
}

namespace {

struct Noisy {
  ETCH_MODULE(Noisy, (Tensor<float, 64>, weight), (Rng, rng));
};

}  // namespace

TEST_CASE("a generator inside a module advances through the transforms") {
  constexpr auto slope =
      grad([](Noisy& at) { return sum(dropout(at.weight, 0.5, nn::training(at.rng))); });
  auto compiled = jit(slope);
  Noisy noisy{{}, Rng{5}};
  Rng outside{5};
  for (int step = 0; step < 4; ++step) {
    const Noisy gradients = step % 2 == 0 ? slope(noisy) : compiled(noisy);
    const Tensor mask = dropout(ones<Tensor<float, 64>>(), 0.5, nn::training(outside));
    CHECK(elements(gradients.weight) == elements(mask));
  }
  CHECK(noisy.rng.draws.item() == 4);
}
