// The ops that are formulas over others, against PyTorch's values, and at their edges.
#include "support/pytorch.hpp"

using namespace test;
using data::height, data::width;

namespace {

using Rows = Tensor<double, batch, 7>;
using Image = Tensor<double, 2, 4, height, width>;
using Channels = Tensor<double, 4>;
using Picks = Tensor<std::int64_t, 2, 4>;
using Whole = Tensor<std::int64_t, length>;
using Line = Tensor<float, length>;

constexpr float inf = std::numeric_limits<float>::infinity();

/// Runs `f(x, y, image, channels)` under jit.
template <class F>
auto on_waves(F f) {
  return jit(f)(Rows(9 * wave<Rows>("x", {batch = 3})), eval(4 * wave<Tensor<double, 7>>("y")),
                wave<Image>("image", {height = 3, width = 5}), wave<Channels>("channels"));
}

#define CHECK_WAVES(name, ...)                                                                 \
  check_against(                                                                               \
      name,                                                                                    \
      on_waves([]([[maybe_unused]] const Rows& x, [[maybe_unused]] const Tensor<double, 7>& y, \
                  [[maybe_unused]] const Image& image,                                         \
                  [[maybe_unused]] const Channels& channels) { return std::tuple{__VA_ARGS__}; }))

}  // namespace

TEST_CASE("pointwise ops and reductions are PyTorch's") {
  CHECK_WAVES("rounding", floor(x), ceil(x), round(x), sign(x), floor_divide(x, y),
              remainder(x, y));
  CHECK_WAVES("curves", expm1(x), atan2(x, y), hardswish(x), hardsigmoid(x), mish(x));
  CHECK_WAVES("orders", argsort<1>(x), argmin<0>(x), any<1>(x > 4), all<0>(x > -4));
  CHECK_WAVES("products", prod<0>(x), prod<1>(x / 3), prod<1, 3>(image));
  CHECK_WAVES("prelu", prelu(image, channels), prelu(x, slice<0, 0, 1>(channels)));
}

TEST_CASE("indexing and arranging are PyTorch's") {
  const Tensor x = 9 * wave<Tensor<double, 3, 7>>("x");
  const Picks picks{{6, 0, 0, 3}, {2, 2, 5, 2}};
  check_against("index_select", std::pair{eval(index_select<1>(x, Whole{6, 0, 0, 3})),
                                          eval(index_select<0>(x, Whole{2, 2}))});
  check_against("scatter", stack(scatter<1>(x, picks, 2 * x), scatter<1>(x, picks, 0.5)));
  check_against("scatter_add", scatter_add<1>(x, picks, 2 * x));
  CHECK_WAVES("cuts", split<1, 2, 4, 1>(x), chunk<1, 3>(x), chunk<0, 2>(x));
  CHECK_WAVES("tiles", expand<2, -1>(y), repeat<2, 1, 3>(x), roll<1, -9>(x), roll<0, 1>(x));
  CHECK_WAVES("triangles", tril(x), triu<2>(x), tril<-1>(image));
  check_against("pixel_shuffle", pixel_shuffle<2>(wave<Image>("image", {height = 3, width = 5})));

  CHECK_ERROR(eval(index_select<1>(x, Whole{7})), "index_select: index 7 is out of range");
  CHECK_ERROR(eval(scatter<1>(x, picks - 1, 0.5)), "scatter: index -1 is out of range");
}

TEST_CASE("norms and losses are PyTorch's") {
  CHECK_WAVES("rms_norm", rms_norm(x, y), rms_norm<Size<height, width>, Eps<0.1>>(image));
  CHECK_WAVES("instance_norm", instance_norm(image, channels, 2 * channels), std::tuple<>{});
  CHECK_WAVES("normalize", normalize(image), normalize<0, Eps<5>>(x));

  const auto losses = [](const Rows& x, const Rows& target,
                         const Tensor<std::int64_t, batch>& labels) {
    const Rows scores = log_softmax(x);
    return std::tuple{nn::L1Loss<>{}(x, target), nn::HuberLoss<ReduceNone, Delta<2.5>>{}(x, target),
                      nn::NLLLoss<>{}(scores, labels),
                      nn::KLDivLoss<ReduceBatchMean>{}(scores, target),
                      kl_div<ReduceSum, LogTarget>(scores, target)};
  };
  check_against("further_losses",
                jit(losses)(9 * wave<Rows>("x", {batch = 3}), relu(wave<Rows>("y", {batch = 3})),
                            Tensor<std::int64_t, batch>{6, -100, 2}));
}

TEST_CASE("cubic resampling and grid_sample are PyTorch's") {
  using Small = Tensor<double, batch, 2, height, 5>;
  using Grid = Tensor<double, batch, 2, 3, 2>;
  const auto image = wave<Small>("image", {batch = 2, height = 3});
  const Grid grid = 5 * wave<Grid>("grid", {batch = 2});
  check_against("bicubic", jit([](const Small& x) {
                  return std::tuple{interpolate<Size<4, 3>, BicubicMode>(x),
                                    interpolate<ScaleFactor<1.5, 0.75>, BicubicMode>(x),
                                    interpolate<Size<1, 6>, BicubicMode, AlignCorners>(x)};
                })(image));
  const auto paddings = []<class Mode>(Mode, const Small& x, const Grid& at) {
    return stack(grid_sample<Mode>(x, at), grid_sample<Mode, ReplicateMode, AlignCorners>(x, at),
                 grid_sample<Mode, ReflectMode>(x, at),
                 grid_sample<Mode, ReflectMode, AlignCorners>(x, at));
  };
  check_against("bilinear_grid", paddings(BilinearMode{}, image, grid));
  check_against("nearest_grid", paddings(NearestMode{}, image, grid));
  check_against("bicubic_grid", paddings(BicubicMode{}, image, grid));
  check_against("volume", grid_sample(wave<Tensor<double, 1, 2, 2, 3, 4>>("volume"),
                                      3 * wave<Tensor<double, 1, 1, 2, 3, 3>>("grid")));
}

TEST_CASE("integers round down, and are not divided by 0") {
  constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
  const Whole a{7, -7, 7, -7, least, (std::int64_t{1} << 60) + 1};
  const Whole b{2, 2, -2, -2, -1, 2};
  CHECK(elements(floor_divide(a, b)) == Integers{3, -4, -4, 3, least, std::int64_t{1} << 59});
  CHECK(elements(remainder(a, b)) == Integers{1, 1, -1, -1, 0, 1});
  CHECK(elements(floor(a)) == elements(a));
  CHECK_ERROR(eval(remainder(a, b - 2)), "an integer is divided by 0");
  CHECK(argmin(a).item() == 4);
  CHECK(argmin(Tensor<std::uint8_t, 3>{255, 0, 0}).item() == 1);
  CHECK(prod(slice<0, 0, 3>(a)).item() == -343);
  const Tensor<std::int64_t, 3> values{a(5), 2, 5};
  CHECK(elements(scatter_add<0>(Whole{0, 1}, Tensor<std::int64_t, 3>{1, 1, 0}, values)) ==
        Integers{5, a(5) + 3});
}

TEST_CASE("special values are told apart, and an empty axis has the identity") {
  const Line x{0, inf, -inf, std::nanf("")};
  CHECK(elements(isnan(x)) == std::vector{false, false, false, true});
  CHECK(elements(isinf(x)) == std::vector{false, true, true, false});
  CHECK(elements(sign(x)) == Floats{0, 1, -1, 0});
  CHECK(elements(round(Line{0.5, 1.5, -2.5, 8388609})) == Floats{0, 2, -2, 8388609});
  CHECK(prod(Line{}).item() == 1);
  CHECK(!any(Line{}).item());
  CHECK(all(Line{}).item());
}

TEST_CASE("a product has its derivatives at zeros too") {
  constexpr auto product = [](const auto& x) { return prod(x); };
  CHECK(elements(grad(product)(Line{2, 0, 3})) == Floats{0, 6, 0});
  const Tensor<float, 3> x{0, 0, 3};
  CHECK(elements(jvp(grad(product), x, Tensor<float, 3>{1, 0, 0}).second) == Floats{0, 3, 0});
}

TEST_CASE("multinomial draws in proportion to the weights") {
  static constexpr int rows = 20000;
  const Line shares{1, 0, 6, 3};
  const auto counts = [](const auto& drawn) {
    return sum<0>(cast<float>(one_hot<4>(flatten(drawn)))) / rows;
  };
  const Tensor weights = expand<rows, -1>(shares);
  Rng rng{3};
  CHECK(distance(counts(multinomial(weights, rng)), shares / 10) < 0.012);
  CHECK(distance(counts(multinomial<rows, Replacement>(shares, rng)), shares / 10) < 0.012);
  CHECK(elements(counts(multinomial<3>(weights, rng))) == Floats{1, 0, 1, 1});
  CHECK(rng.draws.item() == 3);

  CHECK_ERROR(multinomial<4>(shares, rng), "too few");
  CHECK_ERROR(multinomial(shares - 1, rng), "a weight is negative");
  CHECK_ERROR(multinomial(shares / shares, rng), "not finite");
  CHECK(rng.draws.item() == 3);

  constexpr auto from_top_two = [](const Line& logits, Rng& own) {
    const auto [best, tokens] = topk<2>(logits);
    return gather<0>(tokens, multinomial(softmax(best), own));
  };
  Rng twin = rng;
  auto sample = jit(from_top_two);
  for (int k = 0; k < 8; ++k) {
    const std::int64_t token = sample(shares, rng).item();
    CHECK(token == from_top_two(shares, twin).item());
    CHECK(token >= 2);
  }
}

TEST_CASE("unfold and fold take one to three axes") {
  const Tensor signal = reshape<1, 1, length>(Line{1, 2, 3, 4, 5});
  const Tensor columns = unfold<3, Stride<2>>(signal);
  CHECK(elements(columns) == Floats{1, 3, 2, 4, 3, 5});
  CHECK(elements(fold<Size<length>, Kernel<3>, Stride<2>>(columns)) == Floats{1, 2, 6, 4, 5});

  const auto volume = wave<Tensor<double, 2, 3, 4, 3, 5>>("volume");
  const auto weight = wave<Tensor<double, 2, 3, 2, 3, 2>>("weight");
  const Tensor patches = unfold<Kernel<2, 3, 2>, Padding<1>>(volume);
  CHECK(distance(matmul(flatten<1>(weight), patches), conv3d<Padding<1>>(volume, weight)) < 1e-12);
  const Tensor back = fold<Size<4, 3, 5>, Kernel<2, 3, 2>, Padding<1>>(patches);
  CHECK(sum(back * volume).item() == Approx(sum(square(patches)).item()));
}

TEST_CASE("the gradients of a split's parts are joined, in whatever order they come") {
  auto slopes = jit([](const Tensor<float, 8>& x) {
    return grad([](const Tensor<float, 8>& at) {
      const auto [a, b, c, d] = chunk<0, 4>(at);
      return sum(sin(b) * cos(d) * exp(a) * tanh(c));
    })(x);
  });
  CHECK(std::ranges::none_of(slopes.plan(Tensor<float, 8>{}).kernels,
                             [](const auto& k) { return k.starts_with("pad"); }));
}
