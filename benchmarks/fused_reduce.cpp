#include <etch/etch.hpp>

#include "workloads.hpp"

using namespace etch;

Step fused_reduce() {
  using Matrix = Tensor<float, 4096, 4096>;
  using Row = Tensor<float, 4096>;
  Rng rng{0};
  const Matrix a = normal<Matrix>(rng);
  const Matrix b = normal<Matrix>(rng);
  const Row c = normal<Row>(rng);
  auto reduce = jit([](const Matrix& a, const Matrix& b, const Row& c) {
    return sum<1>(square(relu(a * b + c)));
  });
  return [a, b, c, reduce]() mutable { reduce(a, b, c); };
}
