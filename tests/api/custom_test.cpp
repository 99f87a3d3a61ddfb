// Gradients of a part, and derivatives of the user's choosing.
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Images = Tensor<float, batch, 2, 5, 4>;
using Vector = Tensor<double, length>;
using Doubles = std::vector<double>;

struct Net {
  using Head = nn::Linear<18, 2>;
  ETCH_MODULE(Net, (nn::Conv2d<2, 3, 3>, conv), (nn::BatchNorm<3>, norm), (Head, head));
};

constexpr auto loss = [](Net& net, const Images& x) {
  return sum(square(net.head(flatten<1>(net.norm(net.conv(x), nn::training)))));
};
constexpr auto head = [](auto& net) { return std::tie(net.head); };

// Arrays of modules with `State` once crashed g++ 12.
struct Stack {
  ETCH_MODULE(Stack, (std::array<nn::BatchNorm<2>, 2>, norms));
};

}  // namespace

TEST_CASE("the gradient of a part is that of the whole, and nothing else is computed") {
  Rng rng{1};
  auto net = nn::init<Net>(rng);
  const Images x = normal<Images>(rng, {batch = 3});
  const Net whole = grad(loss)(net, x);
  const std::tuple<Net::Head> part = grad(loss, head)(net, x);
  CHECK(distance(std::get<0>(part).weight, whole.head.weight) == 0);
  CHECK(net.norm.num_batches_tracked.item() == 2);

  auto tune = jit([](Net& net, optim::AdamW<std::tuple<Net::Head>>& adam, const Images& x) {
    adam.step(head(net), value_and_grad(loss, head)(net, x).second);
  });
  optim::AdamW<std::tuple<Net::Head>> adam;
  CHECK(tune.plan(net, adam, x).dot.find("_gradient") == std::string::npos);
  const Net before = net;
  tune(net, adam, x);
  CHECK(distance(net.conv.weight, before.conv.weight) == 0);
  CHECK(distance(net.head.weight, before.head.weight) > 0);

  const auto bias = [](Net& n) -> auto& { return n.conv.bias; };
  CHECK(has_type<Tensor<float, 3>>(grad(loss, bias)(net, x)));
}

TEST_CASE("an array of modules with State is differentiated") {
  Rng rng{1};
  auto stack = nn::init<Stack>(rng);
  const auto total = [](Stack& s, const Images& x) {
    return sum(s.norms[1](s.norms[0](x, nn::training), nn::training));
  };
  CHECK(elements(grad(total)(stack, normal<Images>(rng, {batch = 1})).norms[1].bias) ==
        Floats{20, 20});
}

TEST_CASE("a custom rule serves both modes, and the value is the function's") {
  static constexpr auto straight_through =
      custom_jvp([](const Vector& x) { return cast<double>(x > 0); },
                 [](const Vector& /*x*/, const Vector& /*y*/, const Vector& t) { return 3 * t; });
  const Vector x{-1, 2};
  CHECK(elements(straight_through(x)) == Doubles{0, 1});
  CHECK(elements(jvp(straight_through, x, Vector{1, 10}).second) == Doubles{3, 30});
  const auto scaled = [](const Vector& at) { return sum(straight_through(at) * at); };
  CHECK(elements(grad(scaled)(x)) == Doubles{-3, 7});
}

TEST_CASE("a custom rule of several arguments is differentiated again, through its result too") {
  using Number = Scalar<double>;
  static constexpr auto growth =
      custom_jvp([](const auto& rate, const auto& time) { return exp(rate * time); },
                 [](const auto& rate, const auto& time, const auto& y, const auto& d_rate,
                    const auto& d_time) { return y * (d_rate * time + rate * d_time); });
  static constexpr auto custom = [](const Number& x) { return growth(x, sin(x)); };
  static constexpr auto plain = [](const Number& x) { return exp(x * sin(x)); };
  const auto orders = [](auto f) {
    using F = decltype(f);
    return elements(jit([](const Number& x) {
      const auto slope = [&x](const Number& at) { return jvp(F{}, at, x * 0 + 1).second; };
      return stack(grad(F{})(x), grad(slope)(x), jvp(grad(F{}), x, 1).second,
                   grad(grad(grad(F{})))(x));
    })(0.7));
  };
  CHECK_THAT(orders(custom), Catch::Approx(orders(plain)).epsilon(1e-13));
}

TEST_CASE("clipping scales all gradients by one factor, and only when they are too long") {
  std::tuple gradients{Tensor<float, 2>{3, 0}, Scalar<float>(4)};
  CHECK(optim::clip_grad_norm(gradients, 10).item() == 5);
  CHECK(std::get<1>(gradients).item() == 4);
  const Scalar<float> norm = optim::clip_grad_norm(gradients, Scalar<float>(1));
  CHECK(norm.item() == 5);
  CHECK(std::get<0>(gradients)(0) == Approx(0.6));
  CHECK(std::get<1>(gradients).item() == Approx(0.8));
  CHECK_ERROR(optim::clip_grad_norm(gradients, -1), "max_norm");
  CHECK_ERROR(optim::SGD<Vector>({.nesterov = true}), "nesterov needs a momentum");
}

TEST_CASE("a rule may be any formula that is linear in all its tangents") {
  static constexpr auto reversed =
      custom_jvp([](const Vector& x) { return x; },
                 [](const Vector&, const Vector&, const Vector& d) { return -d; });
  static constexpr auto mixed = custom_jvp(
      [](const Vector& x, const Vector& y) { return x + y; },
      [](const Vector& x, const Vector& y, const Vector&, const Vector& dx, const Vector& dy) {
        const Vector shifted = slice<0, 1>(concat(dx, Tensor<double, 1>{0}));
        return where(x > 0, shifted / y, 0) - mean(reversed(dy)) + x * 0;
      });
  const auto total = [](const std::pair<Vector, Vector>& at) {
    return sum(mixed(at.first, at.second));
  };
  const auto [dx, dy] = grad(total)(std::pair{Vector{1, -1, 1}, Vector{2, 4, 8}});
  CHECK(elements(concat(dx, dy)) == Doubles{0, 0.5, 0, 1, 1, 1});
}
