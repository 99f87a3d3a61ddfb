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

/// Each row's variance and direction, and a gradient through each.
constexpr auto spreads = []<class X>(const X& x, const X& c) {
  const auto by_variance = [](const X& at) { return sum(var<1>(at)); };
  const auto direction = [](const X& at) { return normalize<1, Eps<0>>(at); };
  const auto [unit, slope] = vjp(direction, x, c);
  return std::tuple{eval(var<1>(x)), grad(by_variance)(x), unit, slope};
};

TEST_CASE("sums of squares match those of doubles over the range of float", "[reduces]") {
  using Wide = Tensor<double, batch, length>;
  auto device = jit(spreads, Cuda{});
  auto host = jit(spreads);
  Rng rng{3};
  for (const int columns : {5, 300, 20'001}) {
    for (const double size : {1e-30, 1e-18, 1.0, 3e18, 1e30}) {
      CAPTURE(columns, size);
      const Rows c = normal<Rows>(rng, {batch = 3, length = columns});
      const Rows x = (normal<Rows>(rng, sizes_of(c)) + 100) * size * exp(c / 99);
      const auto want = host(Wide(cast<double>(x)), Wide(cast<double>(c)));
      const auto is_near = [](const auto& got, const auto& exact) {
        return distance(cast<double>(got), exact) < 2e-6 * amax(abs(exact)).item();
      };
      for (const auto& got : {device(x, c), host(x, c)}) {
        if (size > 1e-20 && size < 1e20) CHECK(is_near(std::get<0>(got), std::get<0>(want)));
        CHECK(is_near(std::get<1>(got), std::get<1>(want)));
        CHECK(is_near(std::get<2>(got), std::get<2>(want)));
        CHECK(is_near(std::get<3>(got), std::get<3>(want)));
      }
    }
  }
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const Rows odd{{0, 0, 0}, {3e38F, -3e38F, 0}, {1, infinity, 0}};
  CHECK(text(std::get<0>(device(odd, odd))) == text(std::get<0>(host(odd, odd))));
  CHECK(text(std::get<2>(device(odd, odd))) == text(std::get<2>(host(odd, odd))));
}

TEST_CASE("squares that are added up as doubles have far more digits than floats", "[reduces]") {
  constexpr auto squares = [](const Rows& x) { return sum<1>(square(cast<double>(x))); };
  Rng rng{4};
  for (const int columns : {1, 300, 20'001}) {
    const Rows x = normal<Rows>(rng, {batch = 3, length = columns}) + 100;
    const auto want = jit(squares)(x);
    CHECK(distance(jit(squares, Cuda{})(x), want) < 1e-12 * amax(want).item());
  }
}

// programs/test_cuda_traffic.py counts the work of the next five.
TEST_CASE("a variance and a direction take floats alone", "[traffic]") {
  const Rows x = ones<Rows>({batch = 96, length = 1024});
  CHECK(distance(std::get<2>(jit(spreads, Cuda{})(x, x)), x / 32) == 0);
}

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
             const Tensor<std::int64_t, 96>& y) { return cross_entropy(flatten<0, 1>(-x), y); },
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
