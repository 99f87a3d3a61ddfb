#include "workload.hpp"

using namespace etch;

namespace {

using Matrix = Tensor<float, batch, 4096>;
using Row = Tensor<float, 4096>;

constexpr auto reduce = [](const Matrix& a, const Matrix& b, const Row& c) {
  return sum<1>(square(relu(a * b + c)));
};

const bool added = add_workload("fused_reduce", 4096, [](auto executor, std::int64_t samples) {
  Rng rng{0};
  const auto a = normal<Matrix>(rng, {batch = samples});
  const auto b = normal<Matrix>(rng, sizes_of(a));
  return step_of(jit(reduce, executor), a, b, normal<Row>(rng));
});

}  // namespace
