#include <catch2/catch.hpp>
#include <cmath>
#include <etch/etch.hpp>

using namespace etch;

TEST_CASE("a convolution adds its bias once, beside a NaN, a fill value and a block of zeros") {
  using Image = Tensor<float, 1, 16, 12, 12>;
  using Weight = Tensor<float, 16, 16, 3, 3>;
  Image x = ones<Image>();
  const auto values = x.mutable_values();
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = k / 12 % 12 < 7 ? 1 : 0;
  values[1 * 12 + 1] = NAN;
  values[2 * 12 + 9] = 1e20F;
  const auto weight = ones<Weight>();
  const Image forward = conv2d<Padding<1>>(x, weight) + 5;
  const Image transposed = conv_transpose2d<Padding<1>>(x, weight) + 5;
  for (const Image& y : {forward, transposed}) {
    CHECK(std::isnan(y(0, 3, 2, 2)));
    CHECK(y(0, 3, 3, 3) == Approx(16 * 9 + 5));
    CHECK(y(0, 3, 3, 10) == Approx(1e20));
    CHECK(y(0, 3, 4, 10) == Approx(16 * 9 + 5));
    CHECK(y(0, 3, 5, 5) == Approx(16 * 9 + 5));
    CHECK(y(0, 3, 8, 5) == 5);
  }
}
