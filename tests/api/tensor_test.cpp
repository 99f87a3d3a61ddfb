#include <numeric>
#include <thread>

#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

inline constexpr Runtime<struct Edge> edge;

template <class X>
concept HasValues = requires(X&& x) { std::forward<X>(x).values(); };
template <class X>
concept HasMutableValues = requires(X&& x) { std::forward<X>(x).mutable_values(); };

Tensor<float, 3> global_zeros;
const Scalar<float> global_number = 2.5F;
const Tensor<float, 3> global_ones = ones<Tensor<float, 3>>();
const Tensor<float, 2> global_braces{1, 2};

}  // namespace

TEMPLATE_TEST_CASE("a tensor starts as zeros", "", float, double, std::int32_t, std::int64_t,
                   std::uint8_t, bool) {
  CHECK(elements(Tensor<TestType, 2, 3>{}) == std::vector<TestType>(6));
  CHECK(elements(Tensor<TestType, 70, 80>{}) == std::vector<TestType>(5600));
  CHECK(Scalar<TestType>{}.item() == TestType{});
  CHECK(elements(ones<Tensor<TestType, batch, 9>>({batch = 2})) == std::vector<TestType>(18, 1));
}

TEST_CASE("tensors at namespace scope hold their values") {
  CHECK(elements(global_zeros + global_ones * global_number) == Floats(3, 2.5F));
  CHECK(elements(global_braces) == Floats{1, 2});
}

TEST_CASE("copies share memory until one is written, and never affect each other") {
  Tensor<float, 3> a{1, 2, 3};
  Tensor b = a;
  CHECK(a.values().data() == b.values().data());
  b.mutable_values()[0] = 7;
  a += 1;
  CHECK(elements(a) == Floats{2, 3, 4});
  CHECK(elements(b) == Floats{7, 2, 3});
  const float* before = b.values().data();
  CHECK(b.mutable_values().data() == before);
}

TEST_CASE("many threads may read one const tensor") {
  const Tensor<float, 2, 2> shared{{1, 2}, {3, 4}};
  const Tensor<float, 5000> untouched;
  Floats totals(4);
  {
    std::vector<std::jthread> threads;
    for (float& total : totals) {
      threads.emplace_back([&] {
        for (int i = 0; i < 100; ++i) total += (sum(shared * shared) + sum(untouched)).item();
      });
    }
  }
  CHECK(totals == Floats(4, 3000));
}

TEST_CASE("elements are row-major, and access is checked") {
  const Tensor<std::int64_t, 2, 3> x{{1, 2, 3}, {4, 5, 6}};
  CHECK(elements(x) == Integers{1, 2, 3, 4, 5, 6});
  CHECK(x(1, 0) == 4);
  CHECK(x.extent(0) == 2);
  CHECK(x.extent(-1) == 3);
  CHECK_ERROR(x(0, 3), "index 3 is out of range for axis 1 of [2, 3]");
  CHECK_ERROR(x(-1, 0), "index -1");
  CHECK_ERROR(x.extent(2), "has no axis 2");
  CHECK(Tensor<float, 1, 1, 1, 1, 1, 1, 1, 2>{}(0, 0, 0, 0, 0, 0, 0, 1) == 0);
}

TEST_CASE("spans are refused on temporaries") {
  using X = Tensor<float, 3>;
  STATIC_REQUIRE(HasValues<const X&>);
  STATIC_REQUIRE(HasMutableValues<X&>);
  STATIC_REQUIRE_FALSE(HasValues<X>);
  STATIC_REQUIRE_FALSE(HasMutableValues<X>);
  STATIC_REQUIRE_FALSE(HasMutableValues<const X&>);
}

TEST_CASE("braces and spans must fit the shape, and give run-time extents") {
  using Rows = Tensor<float, batch, 2>;
  const Floats six{1, 2, 3, 4, 5, 6};
  CHECK(Rows{{1, 2}, {3, 4}, {5, 6}}.extent(0) == 3);
  CHECK(Rows(six).extent(0) == 3);
  CHECK(Rows(Floats{}).extent(0) == 0);
  CHECK(Tensor<float, batch, length>(six, {length = 2, batch = 3})(2, 0) == 5);
  CHECK_ERROR((Rows{{1, 2, 3}}), "the shape is [batch, 2], but the braces hold [1, 3]");
  CHECK_ERROR((Rows{{1, 2}, {3}}), "rows of different lengths");
  CHECK_ERROR((Tensor<float, 4>(six)), "the shape is [4], but 6 elements were given");
  CHECK_ERROR((Tensor<float, batch, 4>(six)), "6 elements");
  CHECK_ERROR(Rows(six, {batch = 2}), "6 elements");
}

TEST_CASE("sizes are checked") {
  using Edges = Tensor<float, edge, 2>;
  CHECK(Edges{}.extent(0) == 0);
  CHECK(zeros<Edges>({edge = 4, batch = 9}).extent(0) == 4);
  CHECK_ERROR(zeros<Edges>({edge = -1}), "edge is -1");
  CHECK_ERROR(zeros<Edges>({batch = 3}), "needs edge, but was given batch");
  CHECK_ERROR(zeros<Edges>({edge = 1, edge = 2}), "both 1 and 2");
  CHECK_ERROR(ones<Edges>({edge = std::int64_t{1} << 62}), "limit");
  CHECK(zeros<Edges>({edge = 5'000'000'000}).extent(0) == 5'000'000'000);
}

TEST_CASE("tensors print as NumPy's do") {
  CHECK(text(Tensor<float, 2, 2>{{1, 2.5}, {-3, 40}}) == "[[ 1.   2.5]\n [-3.  40. ]]");
  CHECK(text(Tensor<double, 3>{1.0 / 3, NAN, -INFINITY}) == "[0.33333333        nan       -inf]");
  CHECK(text(Tensor<float, 2>{1e-5F, 1.5F}) == "[1.0e-05 1.5e+00]");
  CHECK(text(Tensor<bool, 2>{true, false}) == "[ True False]");
  CHECK(text(Tensor<std::uint8_t, 2, 1, 2>{{{1, 200}}, {{3, 4}}}) ==
        "[[[  1 200]]\n\n [[  3   4]]]");
  CHECK(text(Scalar<float>{2}) == "2.0");
  CHECK(text(Scalar<double>{1e-7}) == "1e-07");
  CHECK(text(Tensor<float, batch, 3>{}) == "[]");

  Integers counting(1200);
  std::iota(counting.begin(), counting.end(), 0);
  const Tensor<std::int64_t, 1200> line(counting);
  CHECK(text(line) == "[   0    1    2 ... 1197 1198 1199]");
  CHECK(
      text(reshape<600, 2>(line)) ==
      "[[   0    1]\n [   2    3]\n [   4    5]\n ...\n [1194 1195]\n [1196 1197]\n [1198 1199]]");
  CHECK(text(slice<0, 0, 26>(line)) ==
        "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]");
}
