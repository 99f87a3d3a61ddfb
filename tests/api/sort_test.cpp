#include "support/sorting.hpp"

using namespace etch;
using namespace test;

TEMPLATE_TEST_CASE("sort and topk are stable, and NaN is the greatest", "", float, double,
                   std::int32_t, std::int64_t, std::uint8_t, bool) {
  check_sorting<TestType>(Host{.threads = 2}, 12, 900);
}

TEST_CASE("sort and topk take expressions, and the last axis by default") {
  const Tensor<float, 2, 4> x{{3, 1, 4, 1}, {5, 9, 2, 6}};
  const auto [values, positions] = sort(x * 2);
  CHECK(elements(values) == Floats{2, 2, 6, 8, 4, 10, 12, 18});
  CHECK(elements(positions) == Integers{1, 3, 0, 2, 2, 0, 3, 1});
  const auto [best, where] = topk<2>(x);
  STATIC_REQUIRE(std::is_same_v<decltype(where), const Tensor<std::int64_t, 2, 2>>);
  CHECK(elements(best) == Floats{4, 3, 9, 6});
  CHECK(elements(where) == Integers{2, 0, 1, 3});
  CHECK(elements(topk<1, 0, Smallest>(x).second) == Integers{0, 0, 1, 0});
  CHECK(elements(topk<0>(x).first).empty());
  CHECK(elements(sort(Tensor<float, length>{}).second).empty());
}

TEST_CASE("the gradient of topk goes to the elements that it chose") {
  using Line = Tensor<float, 4>;
  const auto weighted = [](const Line& x) {
    return sum(topk<2>(x).first * Tensor<float, 2>{10, 1});
  };
  CHECK(elements(grad(weighted)(Line{7, 9, 1, 7})) == Floats{1, 10, 0, 0});
}
