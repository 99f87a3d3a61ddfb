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
  for (const auto& [rows, columns] : {std::pair{300, 3},
                                      {40, 20},
                                      {33, 49},
                                      {7, 100},
                                      {3, 1100},
                                      {2, 9000},
                                      {1, 40011},
                                      {5003, 2},
                                      {0, 5}}) {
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

TEST_CASE("a norm and its gradient match the host's along any axis, in any order of the axes",
          "[reduces]") {
  using Box = Tensor<float, batch, data::height, data::width>;
  constexpr auto f = [](const Box& x, const Box& c) {
    const auto both = [](const Box& at) {
      return layer_norm(softmax<1>(at)) + transpose(layer_norm(transpose(at)));
    };
    return vjp(both, x, c).second;
  };
  auto device = jit(f, Cuda{});
  auto host = jit(f);
  Rng rng{1};
  for (const auto& [samples, rows, columns] :
       {std::tuple{3, 8, 12}, {2, 7, 9}, {1, 300, 8}, {5, 4, 130}}) {
    CAPTURE(samples, rows, columns);
    const auto x = normal<Box>(rng, {batch = samples, data::height = rows, data::width = columns});
    const auto c = normal<Box>(rng, sizes_of(x));
    const Box want = host(x, c);
    CHECK(distance(device(x, c), want) < 1e-5 * amax(abs(want)).item());
  }
}

TEST_CASE("a norm's mean is exact without doubles, even where a sum of floats would overflow",
          "[reduces]") {
  auto normalise = jit([](const Rows& x) { return layer_norm(x); }, Cuda{});
  Rng rng{2};
  for (const int columns : {7, 768, 50'001}) {
    const Sizes sizes{batch = 2, length = columns};
    CHECK(amax(abs(normalise(full<Rows>(12345.678F, sizes)))).item() == 0);
    const Rows shifted = normal<Rows>(rng, sizes) + 1e6;
    CHECK(distance(normalise(shifted), layer_norm(shifted)) < 1e-5);
    CHECK(amax(abs(normalise(full<Rows>(0x1p127F, sizes)))).item() == 0);
  }
}

// programs/test_cuda_traffic.py counts the bytes of the next four.
TEST_CASE("a chain of pointwise ops and a sum are one kernel", "[traffic]") {
  using Matrix = Tensor<float, 96, 1024>;
  using Row = Tensor<float, 1024>;
  auto reduce = jit([](const Matrix& a, const Matrix& b,
                       const Row& c) { return sum<1>(square(relu(a * b + c))); },
                    Cuda{});
  const Matrix a = ones<Matrix>();
  CHECK(reduce.plan(a, a, Row{}).kernels.size() == 1);
  CHECK(elements(reduce(a, 2 * a, ones<Row>())) == Floats(96, 9 * 1024));
}

TEST_CASE("a softmax is one kernel", "[traffic]") {
  using Matrix = Tensor<float, 24, 4096>;
  const Matrix want = full<Matrix>(0x1p-12F);
  CHECK(distance(jit([](const Matrix& x) { return softmax(x); }, Cuda{})(ones<Matrix>()), want) ==
        0);
}

TEST_CASE("a layer norm is one kernel", "[traffic]") {
  using Matrix = Tensor<float, 128, 768>;
  CHECK(distance(jit([](const Matrix& x) { return layer_norm(x); }, Cuda{})(ones<Matrix>()),
                 Matrix{}) == 0);
}

TEST_CASE("a cross-entropy has one kernel on the logits", "[traffic]") {
  using Logits = Tensor<float, 4, 24, 1024>;
  auto loss =
      jit([](const Logits& x,
             const Tensor<std::int64_t, 96>& y) { return cross_entropy(flatten<0, 1>(2 * x), y); },
          Cuda{});
  CHECK(loss(ones<Logits>(), Tensor<std::int64_t, 96>{}).item() == Approx(std::log(1024)));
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
