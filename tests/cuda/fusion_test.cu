// Kernels of several stages and shared launches, in each way that a device spreads their rows.
#include <etch/cuda.cuh>

#include "support/tensors.hpp"

namespace test {
namespace {

using namespace etch;
using Rows = Tensor<float, batch, length>;

template <class F>
void check_one_kernel(F f) {
  auto device = jit(f, Cuda{});
  auto host = jit(f);
  Rng rng{1};
  for (const auto& [rows, columns] :
       {std::pair{300, 3}, {40, 20}, {7, 100}, {3, 1100}, {1, 20011}, {5003, 2}, {0, 5}}) {
    CAPTURE(rows, columns);
    const auto x = normal<Rows>(rng, {batch = rows, length = columns});
    CHECK(device.plan(x).kernels.size() == 1);
    CHECK(distance(device(x), host(x)) < 1e-5);
  }
}

TEST_CASE("a reduction's later stages match the host's, however long the rows are", "[reduces]") {
  check_one_kernel([](const Rows& x) { return log_softmax(x); });
  check_one_kernel([](const Rows& x) { return sqrt(mean<1>(x * x)) + amax<1>(x); });
  check_one_kernel([](const Rows& x) { return log1p(sum<0>(x * x)); });
}

TEST_CASE("more small updates than one launch takes are all made") {
  using Parameters = std::tuple<std::array<Tensor<float, 5>, 70>, Tensor<float, 3, 200>>;
  const auto f = [](Parameters& p, const Parameters& g) {
    for_each_parameter([](auto& x, const auto& slope) { x -= 0.5 * slope; }, p, g);
  };
  Rng rng{1};
  Parameters device;
  Parameters slopes;
  for_each_parameter([&]<class X>(X& x, X& slope) { x = normal<X>(rng), slope = normal<X>(rng); },
                     device, slopes);
  Parameters host = device;
  auto update = jit(f, Cuda{});
  CHECK(update.plan(device, slopes).kernels.size() == 2);
  for (int k = 0; k < 3; ++k) {
    update(device, slopes);
    f(host, slopes);
  }
  for_each_parameter([](const auto& a, const auto& b) { CHECK(distance(a, b) == 0); }, device,
                     host);
}

}  // namespace
}  // namespace test
