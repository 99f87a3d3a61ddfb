// Modules, transforms, optimizers and `jit`.
#include <sstream>

#include "expect.hpp"

using namespace etch;

namespace {

using Pair = Tensor<float, 2>;
using Line = Tensor<float, batch>;

struct Model {
  ETCH_MODULE(Model, (Pair, weight), (std::array<Scalar<float>, 1>, shifts), (State<Scalar<float>>, calls));

  void init(Rng& /*rng*/) { weight = Pair{3, 4}; }

  constexpr auto operator()() {
    calls = calls + 1;
    return sum(square(weight)) / 2 + shifts[0];
  }
};

constexpr auto loss = [](Model& model) { return model(); };

Model fresh() {
  Rng rng{0};
  return nn::init<Model>(rng);
}

void transforms() {
  Model model = fresh();
  const auto [value, gradients] = value_and_grad(loss)(model);
  expect(concat(gradients.weight, stack(value, gradients.shifts[0], model.calls)),
         {3, 4, 12.5, 1, 1});
  const auto part = [](auto& all) { return std::tie(all.weight); };
  expect(std::get<0>(grad(loss, part)(model)), {3, 4});
  expect(value_and_grad(loss, part)(model).first, {12.5});

  const auto cube = [](const Scalar<double>& t) { return t * t * t; };
  expect(grad(grad(cube))(2.0), {12});
  const auto with_extra = [](const Pair& x) { return std::pair{sum(x * x), 2 * x}; };
  const auto [both, slope] = value_and_grad(with_extra)(Pair{1, 2});
  expect(concat(both.second, slope), {2, 4, 2, 4});

  const auto product = [](const Pair& x, const Pair& y) { return x * y; };
  const auto [pulled_value, pulled] = vjp(product, Pair{1, 2}, Pair{1, 0}, Pair{5, 6});
  const auto [pushed_value, pushed] = jvp(product, Pair{1, 2}, Pair{0, 1}, Pair{5, 6});
  expect(concat(pulled_value, pulled, pushed_value, pushed), {5, 12, 5, 0, 5, 12, 0, 6});

  static constexpr auto sign =
      custom_jvp([](const Pair& x) { return cast<float>(x > 0); },
                 [](const Pair&, const Pair&, const Pair& dx) { return 2 * dx; });
  expect(grad([](const Pair& x) { return sum(sign(x)); })(Pair{-1, 1}), {2, 2});
}

template <class Optimizer>
Pair after_a_step(Optimizer optimizer) {
  auto step = jit([](Model& model, Optimizer& own) { own.step(model, grad(loss)(model)); });
  Model model = fresh();
  optimizer.lr = 0.5;
  step(model, optimizer);
  return model.weight;
}

void optimizers() {
  const optim::SGDOptions sgd{.lr = 1, .momentum = 0.5, .weight_decay = 1, .nesterov = true};
  expect(after_a_step(optim::SGD<Model>(sgd)), {-1.5, -2});
  const optim::AdamOptions adam{.lr = 1, .betas = {0.5, 0.9}, .eps = 1e-9, .weight_decay = 1};
  expect(after_a_step(optim::Adam<Model>(adam)), {2.5, 3.5});
  const optim::AdamWOptions adamw{.lr = 1, .betas = {0.5, 0.9}, .eps = 1e-9, .weight_decay = 1};
  expect(after_a_step(optim::AdamW<Model>(adamw)), {1, 1.5});

  Model model = fresh();
  expect(optim::clip_grad_norm(model, 1), {5});
  for_each_parameter([](auto& own, const auto& other) { own += other; }, model, fresh());
  expect(model.weight, {3.6, 4.8});
}

struct Amplify {
  constexpr void operator()(const Scalar<float>& gain, const Line& in, Line& out) const {
    out = gain * in;
  }
};

void steps() {
  Jit<Amplify, Host> step = jit(Amplify{}, Host{.threads = 1});
  const std::vector<float> in{1, 2, 3};
  std::array<float, 3> out{};
  const View<const Line> source = view<Line>(in, {batch = 2});
  const View<Line> target = view<Line>(out, {batch = 2});
  step.prepare(2, source, target);
  step(2, source, target);
  expect(Line(target), {2, 4});
  step.freeze(Scalar<float>(3))(view<Line>(in), view<Line>(std::span(out)));
  expect(out == std::array<float, 3>{3, 6, 9});

  const Plan plan = step.plan(2, source, target);
  std::ostringstream text;
  text << plan;
  expect(!plan.kernels.empty() && text.str().find(plan.kernels[0]) != std::string::npos);
  expect(plan.arena_bytes >= 0 && plan.scratch_bytes >= 0 && plan.dot.starts_with("digraph"));
}

}  // namespace

int main() {
  return run([] {
    transforms();
    optimizers();
    steps();
  });
}
