// A check for each back end, and for files with other flags.
#pragma once

#include "tensors.hpp"

namespace test {

/// A product is computed again by each kernel that reads it. Each must find the same minimum.
template <class Executor>
void check_one_value(Executor executor, std::int64_t seed) {
  using namespace etch;
  using Matrix = Tensor<float, batch, 50>;
  using Row = Tensor<float, 50>;
  Rng rng{seed};
  const Matrix x = normal<Matrix>(rng, {batch = 20});
  const Row w = normal<Row>(rng);
  const Row b = normal<Row>(rng);
  auto step = jit(
      [](const Matrix& x, const Row& w, const Row& b) {
        const Matrix t = x * w;
        const Matrix u = t - b;
        return std::tuple{amin<1>(t - amin<1, keep_dims>(t)), amax<1>(u - amax<1, keep_dims>(u)), u,
                          sum<1>(t * x), tanh(t) + exp(t) * x};
      },
      executor);
  const auto [least, most, shifted, squares, mixed] = step(x, w, b);
  CHECK(elements(least) == Floats(20));
  CHECK(elements(most) == Floats(20));
  const auto alone = [&](const auto& expression) { return eval(expression, executor); };
  const Matrix t = alone(x * w);
  CHECK(elements(shifted) == elements(alone(t - b)));
  CHECK(elements(mixed) == elements(alone(alone(tanh(t)) + alone(alone(exp(t)) * x))));
}

}  // namespace test
