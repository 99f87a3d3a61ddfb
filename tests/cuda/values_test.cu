// What the host's tests of rounding, spans and unreached gradients check, on a device.
#include <etch/cuda.cuh>

#include "support/one_value.hpp"
#include "support/sorting.hpp"

namespace test {
namespace {

using namespace etch;
using Line = Tensor<float, length>;
using Lines = std::array<Line, 2>;

TEST_CASE("a value has the same bits in every kernel that computes it") {
  check_one_value(Cuda{}, 1);
}

TEST_CASE("sort and topk are stable on a device, and NaN is the greatest") {
  check_sorting<float>(Cuda{}, 2, 300);
  check_sorting<std::int64_t>(Cuda{}, 1, 0);
}

TEST_CASE("grid_sample and prod give the host's values and gradients") {
  using Both = std::tuple<Tensor<double, 2, 3, 4, 5>, Tensor<double, 2, 3, 3, 2>>;
  const auto step = [](const Both& both) {
    const auto [value, gradients] = value_and_grad([](const Both& at) {
      return sum(prod<1>(grid_sample(std::get<0>(at), std::get<1>(at)) + 1));
    })(both);
    return concat<0>(reshape<1>(value), flatten(std::get<0>(gradients)),
                     flatten(std::get<1>(gradients)));
  };
  Rng rng{0};
  Both both;
  for_each_parameter([&]<class X>(X& x) { x = normal<X>(rng); }, both);
  const Tensor want = jit(step)(both);
  const Tensor got = jit(step, Cuda{})(both);
  CHECK(amax(abs(got - want)).item() < 1e-12);
}

TEST_CASE("a device sees what a span writes, and no copy sees what a device's pointer does") {
  auto twice = jit([](const Line& x) { return 2 * x; }, Cuda{});
  Line x{0};
  const std::span cells = x.mutable_values();
  for (const float value : {1.0F, 2.0F, 3.0F, 4.0F}) {
    cells[0] = value;
    CHECK(twice(x)(0) == 2 * value);
  }
  float* on_device = device_data(x);
  const Line copy = x;
  REQUIRE(cudaMemset(on_device, 0, sizeof(float)) == cudaSuccess);
  CHECK(twice(copy)(0) == 8);
}

TEST_CASE("a replayed step skips the gradients that are unreached in that call") {
  auto apply =
      jit([](Lines& at, optim::SGD<Lines>& sgd, const Lines& g) { sgd.step(at, g); }, Cuda{});
  optim::SGD<Lines> sgd{{.lr = 0.5, .momentum = 1e-9, .weight_decay = 1}};
  Lines lines{Line{17, 17}, Line{17, 17}};
  const Lines gradients[] = {grad([](const Lines& at) { return -sum(at[0]); })(lines),
                             grad([](const Lines& at) { return -sum(at[1]); })(lines)};
  for (const int k : {0, 0, 0, 1, 0, 1}) apply(lines, sgd, gradients[k]);
  CHECK(elements(stack(lines[0], lines[1])) == Floats{2, 2, 5, 5});
}

}  // namespace
}  // namespace test
