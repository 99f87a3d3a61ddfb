// Formulas at the edges of their range, and that a value has the same bits wherever it is computed.
#include "support/dice.hpp"
#include "support/one_value.hpp"

using namespace etch;
using namespace test;

namespace {

template <class T>
using Images = Tensor<T, batch, 4, length>;

/// A value of any sign and size, up to 10^`digits`.
template <class T>
T any_size(Dice& dice, double digits) {
  return static_cast<T>(dice.real() * std::pow(10, dice.real(-digits, digits)));
}

constexpr auto normalise = []<class X>(const X& x) {
  using T = typename X::Element;
  using Channels = Tensor<T, 4>;
  Channels mean;
  Channels variance;
  const X by_batch = batch_norm(x, mean, variance, ones<Channels>(), Channels{}, nn::training);
  return std::tuple{eval(stack(layer_norm(x), group_norm<2>(x), by_batch)), eval(var(x)), variance};
};

}  // namespace

TEST_CASE("a value has the same bits in every kernel that computes it") {
  for_each_seed(3, [](Dice& dice) { check_one_value(Host{}, dice.between(0, 1000)); });
}

TEST_CASE("a function's result depends on no neighbouring element") {
  using Line = Tensor<float, length>;
  auto apply = jit([](const Line& x) { return stack(sin(x), pow(x, 1.3)); });
  for_each_seed(1, [&](Dice& dice) {
    Line x(dice.reals<float>(500));
    x = abs(x) * 50;
    const auto before = apply(x);
    for (std::size_t k = 0; k < 500; k += 2) x.mutable_values()[k] = -1e9F;
    const auto after = apply(x);
    int changed = 0;
    for (int k = 1; k < 500; k += 2)
      changed += before(0, k) != after(0, k) || before(1, k) != after(1, k) ? 1 : 0;
    CHECK(changed == 0);
  });
}

TEMPLATE_TEST_CASE("equal values have no variance, and normalise to 0", "", float, double) {
  using T = TestType;
  auto step = jit(normalise);
  for_each_seed(30, [&](Dice& dice) {
    const T level = any_size<T>(dice, 38);
    const Sizes sizes{batch = dice.between(1, 5), length = dice.between(2, 3000)};
    CAPTURE(level);
    const auto [normalised, variance, running] = step(full<Images<T>>(level, sizes));
    CHECK(amax(abs(normalised)).item() == 0);
    CHECK(variance.item() == 0);
    CHECK(amax(running).item() == 0);
  });
}

TEMPLATE_TEST_CASE("a variance overflows only if it does not fit", "", float, double) {
  using T = TestType;
  const T large = std::sqrt(std::numeric_limits<T>::max()) / 2;
  Rng rng{1};
  const Images<T> x = uniform<Images<T>>(rng, {batch = 3, length = 1000});
  auto step = jit(normalise);
  const auto [want, unit, unit_running] = step(Images<T>(x * 1e4));
  const auto [got, variance, running] = step(Images<T>(x * large));
  CHECK(variance.item() / large / large == Approx(unit.item() / 1e8));
  CHECK(distance(got, want) < 1e-4);
}

TEST_CASE("norms over no elements give their weights a gradient of 0") {
  using Norms = std::tuple<nn::BatchNorm<4, Eps<0>>, nn::GroupNorm<2, 4>>;
  Rng rng{1};
  auto norms = nn::init<Norms>(rng);
  constexpr auto slopes = grad([](Norms& at, const Images<float>& x) {
    return mean(square(std::get<1>(at)(std::get<0>(at)(x, nn::training))));
  });
  for (const Sizes& sizes : {Sizes{batch = 0, length = 3}, Sizes{batch = 2, length = 0}}) {
    for_each_parameter([](const auto& g) { CHECK(elements(g) == Floats(4)); },
                       slopes(norms, zeros<Images<float>>(sizes)));
    CHECK(elements(std::get<0>(norms).running_var) == Floats(4, 1));
  }
}

TEST_CASE("the slopes of elu and bce_with_logits keep their digits in the tails") {
  using Line = Tensor<float, 3>;
  const Line x{-12, -25, -70};
  const Line want = exp(x);
  CHECK(distance(grad([](const Line& at) { return sum(elu(at)); })(x) / want, ones<Line>()) < 1e-6);
  constexpr auto both = value_and_grad(
      [](const Line& at, const Line& target) { return bce_with_logits<ReduceSum>(at, target); });
  for (const float target : {0.0F, 1.0F}) {
    const float sign = 1 - 2 * target;
    const auto [loss, slope] = both(x * sign, full<Line>(target));
    CHECK(loss.item() == Approx(sum(want).item()).epsilon(1e-5));
    CHECK(distance(slope * sign / want, ones<Line>()) < 1e-5);
  }
}

// The right cells are PyTorch's. Where its kernels disagree, they are those of its forward pass.
TEST_CASE("interpolate rounds its scale as PyTorch does") {
  const auto line = arange<Tensor<float, 1, 1, 14>>();
  CHECK(eval(interpolate<Size<46>>(line))(0, 0, 23) == 6);
  CHECK(eval(interpolate<Size<46>>(cast<double>(line)))(0, 0, 23) == 7);
  CHECK(eval(interpolate<Size<1, 46>>(unsqueeze<0>(cast<double>(line))))(0, 0, 0, 23) == 6);
  CHECK(extent_of<decltype(interpolate<ScaleFactor<0.29>>(Tensor<float, 1, 1, 100>{})), 2> == 28);
  // A factor that changes no size is ignored, except by nearest cells outside small images.
  CHECK(elements(interpolate<ScaleFactor<1.05>, LinearMode>(line)) == elements(line));
  CHECK(elements(interpolate<ScaleFactor<1.05>>(unsqueeze<0>(line))) == elements(line));
  CHECK(eval(interpolate<ScaleFactor<1.05>>(line))(0, 0, 13) == 12);
}

TEST_CASE("a query whose scores overflow downwards sees no hidden value") {
  using Rows = Tensor<float, 2, 1>;
  const Rows large{{1e30F}, {0}};
  CHECK(elements(scaled_dot_product_attention<IsCausal>(large, -large, Rows{{2}, {4}})) ==
        Floats{0, 3});
}
