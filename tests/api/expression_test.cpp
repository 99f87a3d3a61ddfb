#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Matrix = Tensor<float, 2, 3>;

Matrix sample() { return {{1, -2, 3}, {4, 5, -6}}; }

template <class X>
concept Accumulates = requires(X&& x) { std::forward<X>(x) += 1; };

template <int Times>
auto doubled(const Expression auto& x) {
  if constexpr (Times == 0) {
    return x;
  } else {
    return doubled<Times - 1>(x + x);
  }
}

}  // namespace

TEST_CASE("an expression is lazy, and holds its operands by value") {
  Matrix x = sample();
  const auto lazy = sample() * 2 + x;
  STATIC_REQUIRE_FALSE(std::is_same_v<decltype(lazy), const Matrix>);
  x.mutable_values()[0] = 100;
  x = x * 0;
  CHECK(elements(lazy) == Floats{3, -6, 9, 12, 15, -18});
}

TEST_CASE("assigning a tensor from itself is safe") {
  Tensor<float, 2, 2> x{{1, 2}, {3, 4}};
  x = transpose(x) + x;
  CHECK(elements(x) == Floats{2, 5, 5, 8});
  x = matmul(x, flip<0>(x));
  CHECK(elements(x) == Floats{20, 41, 41, 80});
  x -= mean(x);
  CHECK(sum(x).item() == 0);
  STATIC_REQUIRE(Accumulates<Matrix&>);
  STATIC_REQUIRE_FALSE(Accumulates<Matrix>);
}

TEST_CASE("a large tree becomes a tensor, so reuse does not grow exponentially") {
  STATIC_REQUIRE_FALSE(std::is_same_v<decltype(doubled<4>(sample())), Matrix>);
  STATIC_REQUIRE(std::is_same_v<decltype(doubled<5>(sample())), Matrix>);
  CHECK(eval(doubled<41>(sample()))(0, 1) == -2 * 0x1p41F);
}

TEST_CASE("a plain number takes the tensor's type") {
  const Tensor<std::uint8_t, 2> bytes{200, 3};
  CHECK(has_type<Matrix>(sample() * 0.1));
  CHECK(elements(bytes + 100) == std::vector<std::uint8_t>{44, 103});
  CHECK((Scalar<double>{1} / 3).item() == 1.0 / 3);
  CHECK((Scalar<std::int64_t>{1} + 9'007'199'254'740'992).item() == 9'007'199'254'740'993);
  CHECK(elements(where(bytes > 5, 1, 0)) == Integers{1, 0});
  CHECK(elements(where(bytes > 5, 0.5, 2)) == Floats{0.5, 2});
}

TEMPLATE_TEST_CASE("comparisons and casts work for every type", "", float, double, std::int32_t,
                   std::int64_t, std::uint8_t) {
  using T = TestType;
  std::vector<T> values;
  std::vector<bool> inside;
  std::vector<bool> nonzero;
  for (int i = 0; i < 131; ++i) {
    values.push_back(static_cast<T>(i * 37 % 256));
    inside.push_back((values.back() >= 40 && values.back() < 200 && values.back() != 74) || i == 0);
    nonzero.push_back(i != 0);
  }
  const Tensor<T, batch> x(values);
  CHECK(elements(((x >= 40) & !(200 <= x) & (x != 74)) | (x == 0)) == inside);
  CHECK(elements(cast<bool>(x)) == nonzero);
  CHECK(elements(cast<T>(cast<double>(cast<std::uint8_t>(cast<std::int64_t>(cast<float>(x)))))) ==
        values);
  CHECK(sum(cast<T>(cast<bool>(x))).item() == 130);
  CHECK(amax(x).item() == *std::ranges::max_element(values));
}

TEST_CASE("integers and bools reduce as in PyTorch") {
  const Tensor<bool, 2, 2> flags{{true, false}, {false, false}};
  const Tensor<std::int32_t, 2> large{2'000'000'000, 2'000'000'000};
  CHECK(elements(sum<1>(flags)) == Integers{1, 0});
  CHECK(elements(amax<1>(flags)) == std::vector{true, false});
  CHECK_FALSE(amin(flags));
  CHECK(elements(cumsum<0>(large)) == Integers{2'000'000'000, 4'000'000'000});
  CHECK(elements(cast<std::int32_t>(Tensor<float, 2>{-1.7F, 2.9F})) == std::vector{-1, 2});
}

TEST_CASE("axes are template arguments, counted from either end") {
  const Matrix x = sample();
  CHECK(has_type<Tensor<float, 2, 1>>(amax<-1, keep_dims>(x)));
  CHECK(elements(amax<-1, keep_dims>(x)) == Floats{3, 5});
  CHECK(sum<0, 1>(x).item() == 5);
  CHECK(argmax(x).item() == 4);
  CHECK(argmax<0>(Tensor<float, 4>{1, NAN, 9, NAN}).item() == 1);
  CHECK(elements(var<0>(x)) == Floats{4.5, 24.5, 40.5});
  CHECK(elements(var<0, correction<0>>(x)) == Floats{2.25, 12.25, 20.25});
  CHECK(has_type<Tensor<float, 3, 2>>(reshape<-1, 2>(x)));
  CHECK(elements(flatten(permute<-1, 0>(x))) == Floats{1, 4, -2, 5, 3, -6});
}

TEST_CASE("slices follow Python's rules") {
  const Tensor<std::int64_t, 6> x{0, 1, 2, 3, 4, 5};
  CHECK(elements(slice<0, -2>(x)) == Integers{4, 5});
  CHECK(elements(slice<0, -100, 100, 4>(x)) == Integers{0, 4});
  CHECK(elements(slice<0, 4, 1, -2>(x)) == Integers{4, 2});
  CHECK(elements(slice<0, -1, to_end, -1>(x)) == Integers{5, 4, 3, 2, 1, 0});
  CHECK(elements(slice<0, 4, 2>(x)).empty());
}

TEST_CASE("options come in any order, with one number or one for each axis") {
  Rng rng{1};
  const auto x = normal<Tensor<float, 2, 4, 7, 9>>(rng);
  const auto w = normal<Tensor<float, 6, 2, 3, 2>>(rng);
  CHECK(distance(conv2d<Stride<2>, Padding<1, 0>, Groups<2>>(x, w),
                 conv2d<Groups<2>, PadAfter<1, 0>, Stride<2, 2>, PadBefore<1, 0>>(x, w)) == 0);
  CHECK(has_type<Tensor<float, 2, 6, 7, 9>>(conv2d<SamePadding, Groups<2>>(x, w)));
  CHECK(has_type<Tensor<float, 2, 4, 2, 3>>(max_pool2d<3>(x)));
  CHECK(has_type<Tensor<float, 2, 4, 4, 5>>(max_pool2d<2, CeilMode, Stride<2>>(x)));
}

TEST_CASE("an index out of range throws, and gives its value") {
  using Labels = Tensor<std::int64_t, 2>;
  STATIC_REQUIRE(std::is_base_of_v<std::runtime_error, Error>);
  CHECK_ERROR(eval(cross_entropy(sample(), Labels{0, 17})),
              "label 17 is out of range for 3 classes");
  CHECK_ERROR(eval(gather<1>(sample(), reshape<2, 1>(Labels{-4, 9}))), "gather: index -4");
  CHECK(std::isfinite(cross_entropy(sample(), Labels{-100, 1}).item()));
}

TEST_CASE("sums of billions of floats stay accurate") {
  using Column = Tensor<float, batch, 1>;
  using Row = Tensor<float, 1, length>;
  const auto terms = full<Column>(0.1F, {batch = 70'000}) + zeros<Row>({length = 32'768});
  const double exact = double{0.1F} * 70'000 * 32'768;  // more than 2^31 terms
  CHECK(sum(terms).item() == Approx(exact).epsilon(1e-6));

  const auto tall = full<Column>(0.1F, {batch = 20'000'000}) + zeros<Row>({length = 16});
  CHECK(eval(sum<0>(tall))(5) == Approx(double{0.1F} * 20'000'000).epsilon(4e-6));
}
