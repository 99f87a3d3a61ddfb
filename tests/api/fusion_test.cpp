// How few kernels common patterns take, and that they still give what their ops give one by one.
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

template <class X>
X drawn(const Sizes& sizes = {batch = 5, length = 7}) {
  static Rng rng{1};
  return normal<X>(rng, sizes);
}

template <class F, class... Xs>
std::size_t kernels(F f, Xs... xs) {
  return jit(f).plan(xs...).kernels.size();
}

using Weight = Tensor<float, 24, 16>;
using Bias = Tensor<float, 24>;
using Tokens = Tensor<float, batch, length, 16>;
using Features = Tensor<float, 16>;

template <class X>
void check_gelu_of_linear() {
  const auto f = [](const X& x, const Weight& w, const Bias& b) { return gelu(linear(x, w, b)); };
  const auto x = drawn<X>();
  const auto w = drawn<Weight>();
  const auto b = drawn<Bias>();
  CAPTURE(X::rank);
  CHECK(kernels(f, x, w, b) == 1);
  CHECK(distance(jit(f)(x, w, b), gelu(eval(linear(x, w)) + b)) < 1e-5);
}

}  // namespace

TEST_CASE("a linear layer and its activation are one kernel at any rank") {
  check_gelu_of_linear<Features>();
  check_gelu_of_linear<Tensor<float, batch, 16>>();
  check_gelu_of_linear<Tokens>();
  check_gelu_of_linear<Tensor<float, 2, batch, 1, 3, length, 16>>();
}

TEST_CASE("a group sees through reshapes that split or join axes") {
  const auto f = [](const Tokens& x, const Tensor<float, 4, 1>& scales) {
    return tanh(flatten<2>(unflatten<2, 4, 4>(exp(x)) * scales)) + x;
  };
  const auto x = drawn<Tokens>();
  const auto scales = drawn<Tensor<float, 4, 1>>();
  CHECK(kernels(f, x, scales) == 1);
  const Tensor scaled = eval(unflatten<2, 4, 4>(eval(exp(x)))) * scales;
  CHECK(distance(jit(f)(x, scales), tanh(eval(flatten<2>(scaled))) + x) == 0);
}

TEST_CASE("siblings share a kernel, and a reduction finishes its tail") {
  const auto f = [](const Tokens& x) {
    return std::tuple{eval(sin(x)), eval(sqrt(mean<1>(x * x)) + amax<1>(x)), eval(x + 1)};
  };
  const auto x = drawn<Tokens>();
  CHECK(kernels(f, x) == 1);
  const auto [sines, sizes, more] = jit(f)(x);
  CHECK(distance(sines, sin(x)) + distance(more, x + 1) == 0);
  CHECK(distance(sizes, sqrt(eval(sum<1>(eval(x * x))) / 7) + eval(amax<1>(x))) < 1e-6);
}

TEST_CASE("softmax and layer norm are one kernel, with few rows or more than the cache holds") {
  const auto soft = [](const Tokens& x) { return softmax(x); };
  const auto norm = [](const Tokens& x, const Features& w) { return layer_norm(x, w, w); };
  const auto w = drawn<Features>();
  for (const int rows : {1, 3001}) {
    const auto x = drawn<Tokens>({batch = 3, length = rows});
    CHECK(kernels(soft, x) == 1);
    CHECK(kernels(norm, x, w) == 1);
    const Tensor powers = exp(x);
    CHECK(distance(jit(soft)(x), powers / eval(sum<2, keep_dims>(powers))) < 1e-6);
    const Tensor centred = x - eval(mean<2, keep_dims>(x));
    const Tensor spread = sqrt(mean<2, keep_dims>(square(centred)) + 1e-5);
    CHECK(distance(jit(norm)(x, w), centred / spread * w + w) < 1e-5);
  }
}

TEST_CASE("an epilogue has several readers, and gathers statistics of the columns") {
  const auto f = [](const Tokens& x, const Weight& w) {
    const Tensor y = linear(x, w);
    return std::tuple{eval(relu(y)), eval(y * 2), eval(mean<0, 1>(y)), eval(amax<0, 1>(y))};
  };
  const auto w = drawn<Weight>();
  for (const int rows : {1, 1500}) {
    const auto x = drawn<Tokens>({batch = 3, length = rows});
    CHECK(kernels(f, x, w) == 1);
    const Tensor y = linear(x, w);
    const auto [active, twice, centres, peaks] = jit(f, Host{.threads = 2})(x, w);
    CHECK(distance(active, relu(y)) + distance(twice, y * 2) + distance(peaks, amax<0, 1>(y)) == 0);
    CHECK(distance(centres, mean<0, 1>(y)) < 1e-6);
  }
}

TEST_CASE("a strided transposed convolution and a pool's gradient finish their epilogues") {
  using data::height;
  using data::width;
  using Images = Tensor<float, batch, 20, height, width>;
  using Filters = Tensor<float, 20, 24, 3, 2>;
  static constexpr auto grow = [](const Images& x, const Filters& w) {
    return conv_transpose2d<Stride<2, 3>>(x, w);
  };
  const auto after_conv = [](const Images& x, const Filters& w) {
    const Tensor y = grow(x, w) + 1;
    return std::tuple{eval(sum<0, 2, 3>(y * y)), eval(amax<0, 2, 3>(y))};
  };
  static constexpr auto pooled = [](const Images& x, const Tensor<float, 20, 1, 1>& shift) {
    return sum(square(max_pool2d<2, Stride<3>, Padding<1>>(tanh(x + shift))));
  };
  const auto w = drawn<Filters>();
  const auto shift = drawn<Tensor<float, 20, 1, 1>>();
  // Boxes are cut along the batch, the rows, and one row.
  for (const auto& [images, rows, columns] : {std::array{40, 3, 4}, {2, 37, 30}, {1, 3, 700}}) {
    const auto x = drawn<Images>({batch = images, height = rows, width = columns});
    const Tensor y = eval(grow(x, w)) + 1;
    const auto [squares, peaks] = jit(after_conv, Host{.threads = 3})(x, w);
    CHECK(distance(squares / eval(sum<0, 2, 3>(y * y)), ones<Bias>()) < 1e-5);
    CHECK(distance(peaks, amax<0, 2, 3>(y)) < 1e-5);

    const auto of_shift = [](const Images& at, const Tensor<float, 20, 1, 1>& given) {
      return grad([&](const Tensor<float, 20, 1, 1>& s) { return pooled(at, s); })(given);
    };
    const Tensor active = tanh(x + shift);
    const Tensor placed = grad([](const Images& at) {
      return sum(square(max_pool2d<2, Stride<3>, Padding<1>>(at)));
    })(active);
    const Tensor want = reshape<20, 1, 1>(sum<0, 2, 3>(placed * (1 - active * active)));
    CHECK(distance(jit(of_shift, Host{.threads = 3})(x, shift), want) < 1e-4);
    CHECK(std::ranges::any_of(jit(of_shift).plan(x, shift).kernels, [](const std::string& kernel) {
      return kernel.starts_with("pool_place") && kernel.find(" + ") != std::string::npos;
    }));
  }
}

TEST_CASE("slices that split a tensor give it a gradient without padding") {
  using Rows = Tensor<float, batch, 6>;
  const auto f = [](const Rows& x) {
    return sum(slice<1, 0, 1>(x)) + 2 * sum(slice<1, 1, 4>(x)) + 3 * sum(slice<1, 4>(x));
  };
  const auto x = drawn<Rows>({batch = 1});
  CHECK(elements(grad(f)(x)) == Floats{1, 2, 2, 2, 3, 3});
  for (const std::string& kernel : jit(grad(f)).plan(x).kernels)
    CHECK_THAT(kernel, !Catch::Contains("pad"));

  const auto gaps = [](const Rows& x) {
    return sum(slice<1, 0, 2>(x)) + 2 * sum(slice<1, 1, 3>(x)) + 4 * sum(slice<1, 3, 5>(x));
  };
  CHECK(elements(grad(gaps)(x)) == Floats{1, 3, 2, 4, 4, 0});
}

TEST_CASE("the updates of small parameters share a launch") {
  using Parameters = std::tuple<std::array<Bias, 20>, std::array<Weight, 9>>;
  const auto f = [](Parameters& p, const Parameters& g) {
    for_each_parameter([](auto& x, const auto& slope) { x -= 0.5 * slope; }, p, g);
  };
  Parameters fused;
  Parameters slopes;
  for_each_parameter([]<class X>(X& x, X& slope) { x = drawn<X>(), slope = drawn<X>(); }, fused,
                     slopes);
  Parameters plain = fused;
  CHECK(kernels(f, fused, slopes) == 1);
  jit(f)(fused, slopes);
  f(plain, slopes);
  for_each_parameter([](const auto& a, const auto& b) { CHECK(distance(a, b) == 0); }, fused,
                     plain);
}

TEST_CASE("statements that differ only in their extents give their own shapes and values") {
  const auto total = [](const auto& x) { return eval(sum<0>(x * 2 + 1)); };
  for (int round = 0; round < 2; ++round) {
    CHECK(elements(total(ones<Tensor<float, 300, 2>>())) == Floats(2, 900));
    CHECK(elements(total(ones<Tensor<float, 400, 3>>())) == Floats(3, 1200));
    CHECK(elements(total(ones<Tensor<float, 30, 30>>())) == Floats(30, 90));
    CHECK(elements(total(ones<Tensor<float, 2, batch>>({batch = 4 + round}))) ==
          Floats(4 + round, 6));
  }
}
