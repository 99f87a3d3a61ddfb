// The edges of the window and nn ops, which finite differences cannot see.
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

constexpr float none = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

}  // namespace

TEST_CASE("max pooling passes NaN on, or ignores it when asked") {
  using Line = Tensor<float, 1, 1, 6>;
  const Line x{{{none, 2, 3, none, none, none}}};
  CHECK(text(max_pool1d<2>(x)) == "[[[nan nan nan]]]");
  CHECK(elements(max_pool1d<2, IgnoreNan>(x)) == Floats{2, 3, -infinity});
  CHECK(elements(max_pool1d<2, IgnoreNan>(relu(x))) == Floats{2, 3, -infinity});
  const auto total = [](const Line& at) { return sum(max_pool1d<2, IgnoreNan>(at)); };
  CHECK(elements(grad(total)(x)) == Floats{0, 1, 1, 0, 0, 0});
}

TEST_CASE("nearest resampling counts each cell's readers, at any scale") {
  using Line = Tensor<float, 1, 1, 5>;
  const auto readers = [](auto f) { return elements(grad(f)(Line{})); };
  CHECK(readers([](const Line& x) { return sum(interpolate<Size<8>>(x)); }) ==
        Floats{2, 2, 1, 2, 1});
  CHECK(readers([](const Line& x) { return sum(interpolate<ScaleFactor<0.6>>(x)); }) ==
        Floats{1, 1, 0, 1, 0});
}

TEST_CASE("a run-time axis that is too short for its window throws") {
  const auto x = ones<Tensor<float, 1, 1, length>>({length = 2});
  CHECK_ERROR(eval(pad<Padding<2>, ReflectMode>(x)), "pad: with length = 2");
  CHECK_ERROR(eval(conv1d(x, Tensor<float, 1, 1, 5>{})), "length = 2");
  CHECK_ERROR(eval(interpolate<Size<3>>(Tensor<float, 1, 1, length>{})), "interpolate");
  CHECK_ERROR(eval(adaptive_avg_pool1d<3>(Tensor<float, 1, 1, length>{})),
              "avg_pool: with length = 0");
}

TEST_CASE("one number pads the spatial axes, and several pad the last ones") {
  CHECK(has_type<Tensor<float, batch, 3, 6, 7>>(pad<Padding<1>>(Tensor<float, batch, 3, 4, 5>{})));
  CHECK(has_type<Tensor<float, 2, length + 3>>(pad<PadBefore<3>>(Tensor<float, 2, length>{})));
  const Tensor<std::int64_t, 1, 2> x{{1, 2}};
  CHECK(elements(pad<PadBefore<1, -1>, PadAfter<0, 1>>(x, 9)) == Integers{9, 9, 2, 9});
}

TEST_CASE("arange, one_hot and stack work with and without jit") {
  using Labels = Tensor<std::int64_t, batch>;
  const auto f = [](const Labels& y) {
    return stack<-1>(y, arange<Labels>(sizes_of(y)),
                     sum<1>(one_hot<3>(y) * Tensor<std::int64_t, 3>{5, 6, 7}));
  };
  const Labels y{2, 0};
  CHECK(elements(f(y)) == Integers{2, 0, 7, 0, 1, 5});
  CHECK(elements(jit(f)(y)) == Integers{2, 0, 7, 0, 1, 5});
  CHECK(elements(arange<Tensor<float, 2, 2>>()) == Floats{0, 1, 2, 3});
  CHECK_ERROR(eval(f(Labels{1, 3})), "one_hot: label 3 is out of range for 3 classes");
  CHECK_ERROR(eval(embedding(Labels{-1}, Tensor<float, 4, 2>{})), "embedding: index -1");
}

TEST_CASE("dropout keeps the mean, draws once, and does nothing in inference") {
  using Vector = Tensor<float, length>;
  const Vector x = ones<Vector>({length = 100000});
  Rng rng{3};
  Rng same = rng;
  const Vector y = nn::Dropout<0.25>{}(x, nn::training(rng));
  CHECK(rng.draws.item() == 1);
  CHECK(amax(y).item() == Approx(4.0 / 3));
  CHECK(mean(cast<float>(y == 0)).item() == Approx(0.25).margin(0.005));
  auto drop = jit([](const Vector& v, Rng& r) { return dropout(v, 0.25, nn::training(r)); });
  CHECK(distance(drop(x, same), y) == 0);
  CHECK(distance(drop(x, same), y) > 1);
  CHECK(distance(dropout(x, 0.25, nn::inference), x) == 0);
  CHECK(distance(dropout(x, 0, nn::training(rng)), x) == 0);
  CHECK(amax(abs(dropout(x, 1, nn::training(rng)))).item() == 0);
  CHECK_ERROR(dropout(x, 1.5, nn::inference), "dropout: the probability is 1.5");
}

TEST_CASE("a query that sees no key gives zeros, and finite gradients") {
  using Rows = Tensor<float, 2, 2>;
  const auto attend = [](const Rows& x, const auto& mask) {
    return scaled_dot_product_attention(x, x, x, mask);
  };
  const auto energy = [](const Rows& x, const Rows& mask) {
    return sum(square(scaled_dot_product_attention(x, x, x, mask)));
  };
  const Rows x{{1, 2}, {3, 4}};
  const Rows mask{{-infinity, -infinity}, {0, -infinity}};
  CHECK(elements(attend(x, mask)) == Floats{0, 0, 1, 2});
  CHECK(elements(attend(x, mask == 0)) == Floats{0, 0, 1, 2});
  CHECK(elements(grad(energy)(x, mask)) == Floats{2, 4, 0, 0});
}

TEST_CASE("the norms keep their digits when the mean is large") {
  const Tensor<float, 1, 2, 2> x{{{9999, 10001}, {9999, 10001}}};
  const Tensor<float, 1, 2, 2> want{{{-1, 1}, {-1, 1}}};
  CHECK(distance(layer_norm<Eps<0>>(x), want) < 1e-6);
  CHECK(distance(group_norm<1, Eps<0>>(x), want) < 1e-6);
}

TEST_CASE("with direct convolution, an infinity reaches only the windows that hold it") {
  using Image = Tensor<float, 1, 16, 8, 8>;
  const auto weight = ones<Tensor<float, 16, 16, 3, 3>>();
  Image x = ones<Image>();
  const auto blur = conv2d<Padding<1>>(x, weight);
  CHECK(distance(eval(blur), eval(blur, Host{.direct_convolution = true})) < 1e-3);
  x.mutable_values()[3 * 8 + 3] = INFINITY;
  const Image y = eval(conv2d<Padding<1>>(x, weight), Host{.direct_convolution = true});
  CHECK(sum(cast<int>(y == INFINITY)).item() == 16L * 9);
  CHECK(sum(cast<int>(y <= 16 * 9)).item() == 16L * 55);
}
