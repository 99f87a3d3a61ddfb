#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Real = Scalar<double>;
using Vector = Tensor<double, 3>;
using Doubles = std::vector<double>;

constexpr auto wave = [](const Real& x) { return sin(2 * x); };
constexpr auto cubes = [](const Vector& x) { return sum(x * x * x); };

struct Counter {
  ETCH_MODULE(Counter, (Real, weight), (State<Real>, last), (State<Scalar<std::int64_t>>, calls));

  constexpr Real operator()() {
    calls += 1;
    last = weight * 10;
    return weight * weight * weight + last;
  }
};

constexpr auto counted = [](Counter& counter) { return counter(); };

}  // namespace

TEST_CASE("outside jit, a transform compiles itself") {
  const Vector x{1, 2, 3};
  CHECK(elements(grad(cubes)(x)) == Doubles{3, 12, 27});
  const auto [value, gradient] = value_and_grad(cubes)(x * 2);
  CHECK(value.item() == 288);
  CHECK(elements(gradient) == Doubles{12, 48, 108});
}

TEST_CASE("transforms nest to any order") {
  const double x = 0.3;
  CHECK(grad(grad(grad(grad(wave))))(x).item() == Approx(16 * std::sin(2 * x)).epsilon(1e-14));
  constexpr auto forward = [](const Real& at) { return jvp(wave, at, 1.0).second; };
  const double second = -4 * std::sin(2 * x);
  CHECK(jvp(forward, x, 1.0).second.item() == Approx(second).epsilon(1e-14));
  CHECK(grad(forward)(x).item() == Approx(second).epsilon(1e-14));
  CHECK(jvp(grad(wave), x, 1.0).second.item() == Approx(second).epsilon(1e-14));
  CHECK(vjp(grad(wave), x, 1.0).second.item() == Approx(second).epsilon(1e-14));
}

TEST_CASE("vjp and jvp take trees and further arguments") {
  constexpr auto f = [](const std::pair<Vector, Real>& x, const Vector& scale) {
    return std::tuple{x.first * scale, sum(x.first) * x.second};
  };
  const std::pair<Vector, Real> x{{1, 2, 3}, 2};
  const Vector scale{10, 20, 30};
  const auto [value, pulled] = vjp(f, x, std::tuple{Vector{1, 0, 0}, Real{1}}, scale);
  CHECK(std::get<1>(value).item() == 12);
  CHECK(elements(pulled.first) == Doubles{12, 2, 2});
  CHECK(pulled.second.item() == 6);
  const auto pushed = jvp(f, x, std::pair{Vector{0, 1, 0}, Real{1}}, scale).second;
  CHECK(elements(std::get<0>(pushed)) == Doubles{0, 20, 0});
  CHECK(std::get<1>(pushed).item() == 8);
}

TEST_CASE("captures and further arguments are constants, even when they are the same tensor") {
  auto inner_only = jit([](const Real& x) {
    const auto scaled_slope = [](const Real& outer) {
      return outer * grad([&](const Real& inner) { return outer + inner; })(outer);
    };
    return grad(scaled_slope)(x);
  });
  CHECK(inner_only(5).item() == 1);
  const Real x = 3;
  CHECK(grad([](const Real& a, const Real& b) { return a * b; })(x, x).item() == 3);
}

TEST_CASE("value_and_grad passes extra results on") {
  constexpr auto f = [](const Vector& x) { return std::pair{cubes(x), argmax(x)}; };
  const auto [results, gradient] = value_and_grad(f)(Vector{1, 3, 2});
  CHECK(results.first.item() == 36);
  CHECK(results.second.item() == 1);
  CHECK(gradient(1) == 27);
}

TEST_CASE("stop_gradient cuts, and what is not used gets zeros") {
  constexpr auto f = [](const std::tuple<Real, Vector, Scalar<std::int32_t>>& x) {
    return std::get<0>(x) * stop_gradient(std::get<0>(x)) * cast<double>(std::get<2>(x));
  };
  const auto [used, unused, integer] =
      grad(f)(std::tuple{Real{3}, Vector{1, 2, 3}, Scalar<std::int32_t>{2}});
  CHECK(used.item() == 6);
  CHECK(elements(unused) == Doubles(3, 0));
  CHECK(integer.item() == 0);
}

TEST_CASE(
    "a tuple of references gives a tuple of gradients, and a member used twice sums its own") {
  const Real a = 2;
  const Real b = 5;
  constexpr auto f = [](const auto& x) { return std::get<0>(x) * std::get<1>(x) * std::get<0>(x); };
  const auto [da, db] = grad(f)(std::tie(a, b));
  CHECK(da.item() == 20);
  CHECK(db.item() == 4);
}

TEST_CASE("derivatives pass through casts between reals") {
  constexpr auto f = [](const Scalar<float>& x) { return square(cast<double>(x)); };
  CHECK(grad(f)(3).item() == 6.0F);
  CHECK(jvp(f, 3, 1).second.item() == 6.0);
}

TEST_CASE("State is never differentiated, and its updates reach the caller once") {
  Counter counter{2, {}, {}};
  const Counter gradient = grad(counted)(counter);
  CHECK(gradient.weight.item() == 12);
  CHECK(gradient.last.item() == 0);
  CHECK(counter.calls.item() == 1);
  CHECK(counter.last.item() == 20);

  auto second = jit([](Counter& c) {
    return grad([](Counter& d) { return grad(counted)(d).weight; })(c).weight;
  });
  CHECK(second(counter).item() == 12);
  CHECK(counter.calls.item() == 2);

  CHECK(grad(counted)(std::as_const(counter)).weight.item() == 12);
  CHECK(counter.calls.item() == 2);
}

TEST_CASE("a power has finite derivatives at a base of zero") {
  constexpr auto f = [](const Real& x, const Real& n) { return pow(x, n); };
  CHECK(grad(f)(0, 0).item() == 0);
  CHECK(grad(grad(f))(0, 1).item() == 0);
  CHECK(grad(grad(f))(0, 2).item() == 2);
}

namespace {

struct Stage {
  ETCH_MODULE(Stage, (std::array<Real, 2>, blocks));
};

struct Deep {
  ETCH_MODULE(Deep, (nn::Sequential<nn::ReLU, std::array<Stage, 2>>, stages));
};

}  // namespace

TEST_CASE("arrays within arrays are differentiated and trained") {
  static constexpr auto f = [](const Deep& deep) {
    return square(deep.stages.get<1>()[1].blocks[0]);
  };
  auto step = jit([](Deep& deep, optim::Adam<Deep>& adam) {
    const auto [value, gradients] = value_and_grad(f)(deep);
    adam.step(deep, gradients);
    return grad(f)(deep);
  });
  Deep deep;
  deep.stages.get<1>()[1].blocks[0] = 3;
  optim::Adam<Deep> adam{{.lr = 1}};
  CHECK(step(deep, adam).stages.get<1>()[1].blocks[0].item() == Approx(4));
}
