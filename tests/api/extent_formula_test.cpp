// Extents that divide and add, as types and in the ops and layers that take them.
#include "support/pytorch.hpp"

using namespace test;
using data::height, data::width;

namespace {

inline constexpr Runtime<struct Past> past;
inline constexpr Runtime<struct Features> features;

template <auto... E>
using Floating = Tensor<float, E...>;

using Photo = Floating<batch, 3, height, width>;

template <auto A, auto B>
constexpr bool same = std::is_same_v<Floating<A>, Floating<B>>;

template <auto A, auto B>
constexpr bool equal = same<named<A>, named<B>>;

template <class X>
X counting(const Sizes& sizes) {
  return arange<X>(sizes);
}

}  // namespace

TEST_CASE("equal formulas are one extent") {
  STATIC_REQUIRE(same<((height + 1) / 2 + 1) / 2, (height + 3) / 4>);
  STATIC_REQUIRE(same<(height - 3) / 2 + 2, (height + 1) / 2>);
  STATIC_REQUIRE(same<(height * 6 + 5) / 4, (height * 3 + 2) / 2>);
  STATIC_REQUIRE(same<past + length, length + past>);
  STATIC_REQUIRE(same<(past + 1) + (length - 3), past + length - 2>);
  STATIC_REQUIRE(same<height + height, 2 * height>);
  STATIC_REQUIRE(equal<height * 4 / 2 / 2, height>);
  STATIC_REQUIRE(equal<past + length - past, length>);
  STATIC_REQUIRE(equal<named<height - 2> * named<width + 1>,
                       named<height * width + height> - named<2 * width + 2>>);
  STATIC_REQUIRE(!equal<height / 2, (height - 1) / 2>);
  STATIC_REQUIRE(!equal<height / 2 * 2, height>);
}

TEST_CASE("a tensor evaluates its formulas, and converts to an equal one without a copy") {
  constexpr auto cells =
      named<(height + 7) / 8> * named<(width + 7) / 8> + named<height / 2> * width;
  const auto x = counting<Floating<cells, 8 - width, height * 3 / 4>>({height = 9, width = 5});
  CHECK(std::array{x.extent(0), x.extent(1), x.extent(2)} == std::array<std::int64_t, 3>{22, 3, 6});

  const auto half = counting<Floating<height / 2>>({height = 7});
  const Floating<named<height / 2>> renamed = half;
  CHECK(renamed.values().data() == half.values().data());
  CHECK(has_type<Floating<height / 2>>(renamed + half));

  const Floating<(height + 1) / 2, height / 2> solved = Floating<3, 3>{};
  CHECK(sizes_of(solved).begin()->value == 6);
  CHECK_ERROR(
      (Floating<(past + length) / 2>(std::span<const float>(Floats(3)), {past = 1, length = 2})),
      " + ");
}

TEST_CASE("windows give one type for equal extents") {
  const Photo x;
  using Halved = Floating<batch, 8, (height + 1) / 2, (width + 1) / 2>;
  CHECK(has_type<Halved>(conv2d<Stride<2>, Padding<1>>(x, Floating<8, 3, 3, 3>{}) +
                         conv2d<Stride<2>>(x, Floating<8, 3, 1, 1>{})));
  CHECK(has_type<Floating<batch, 3, height / 4, width / 4>>(max_pool2d<2>(avg_pool2d<2>(x))));
  CHECK(has_type<Photo>(unflatten<2, height, -1>(flatten<2>(x))));
  const auto valid = conv2d(x, Floating<8, 3, 3, 3>{});
  STATIC_REQUIRE(extent_of<decltype(unflatten<2, -1, width - 2>(flatten<2>(valid))), 2> ==
                 height - 2);
}

TEST_CASE("one compiled model gives PyTorch's results at any size") {
  using namespace nn;
  using Net = Sequential<Conv2d<2, features, 3, Stride<2>, Padding<1>, double>,
                         MaxPool2d<3, Stride<2>, CeilMode>,
                         InstanceNorm2d<features, Affine, double>, PReLU<features, double>>;
  using Tail =
      Sequential<PixelShuffle<2>, AvgPool2d<3, Stride<2>, Padding<1>>, Upsample<ScaleFactor<1.5>>,
                 ConvTranspose2d<1, 2, 2, Stride<3>, double>, Mish, Unfold<3, Stride<4>>>;
  using Input = Tensor<double, 1, 2, height, width>;
  Tail tail;
  tail.get<3>().weight = wave<Tensor<double, 1, 2, 2, 2>>("7.weight");
  tail.get<3>().bias = wave<Tensor<double, 2>>("7.bias");
  auto run =
      jit([](const Net& net, const Tail& rest, const Input& x) {
        const Tensor h = net(x);
        return rest(same_extents<
                    Tensor<double, 1, 4, extent_of<decltype(h), 2>, extent_of<decltype(h), 3>>>(h));
      }).freeze(filled<Net>({features = 4}), tail);
  for (const auto& [h, w] : {std::pair{9, 12}, {10, 15}, {13, 7}})
    check_against("any_size" + std::to_string(h), run(wave<Input>("x", {height = h, width = w})));
  CHECK_ERROR(run(zeros<Input>({height = 2, width = 9})),
              "max_pool: with features = 4, height = 2, width = 9");
}

TEST_CASE("a size that does not suit names the op and the sizes, and changes nothing") {
  using Total = Scalar<float>;
  auto step = jit([](Total& total, const Photo& x) {
    total += sum(x - same_extents<Photo>(interpolate<ScaleFactor<2>>(avg_pool2d<2>(x))));
  });
  Total total = 1;
  step(total, ones<Photo>({batch = 1, height = 4, width = 2}));
  CHECK_ERROR(step(total, counting<Photo>({batch = 1, height = 5, width = 2})),
              "same_extents: with batch = 1, height = 5, width = 2, the sizes differ: "
              "[batch, 3, 2 * (height / 2), 2 * (width / 2)] = [1, 3, 4, 2] to");
  CHECK_ERROR(step(total, ones<Photo>({batch = 1, height = 4, width = 1})), "avg_pool: with");
  CHECK(total.item() == 1);

  const auto small = ones<Photo>({batch = 1, height = 2, width = 5});
  CHECK_ERROR(eval(conv2d(small, Floating<1, 3, 3, 3>{})), "conv: with batch = 1, height = 2");
  CHECK_ERROR(eval(adaptive_max_pool2d<height / 3>(small)), "max_pool: with");
  CHECK_ERROR(eval(pad<PadAfter<height - width>>(small)), "pad");
  CHECK_ERROR((eval(pad<PadAfter<height - width>, ReplicateMode>(small))), "a margin is negative");
}

TEST_CASE("same_extents copies nothing, and outside jit renames") {
  using Image = Floating<1, 8, height, width>;
  auto grow = jit([](const Image& x, const Floating<8, 8, 2, 2>& w) {
    return sum(conv2d(same_extents<Image>(conv_transpose2d<Stride<2>>(max_pool2d<2>(x), w)), w));
  });
  const Plan plan = grow.plan(zeros<Image>({height = 4, width = 6}), Floating<8, 8, 2, 2>{});
  CHECK(std::ranges::count_if(plan.kernels, [](const auto& k) { return k.starts_with("copy"); }) ==
        1);

  auto cache = counting<Floating<batch, past>>({batch = 1, past = 2});
  const Tensor longer = concat<1>(cache, Floating<batch, length>{{7, 8, 9}});
  cache = same_extents<Floating<batch, past>>(longer);
  CHECK(elements(cache) == Floats{0, 1, 7, 8, 9});
  CHECK(cache.values().data() == longer.values().data());
  CHECK_ERROR((same_extents<Floating<batch, 2 * past>>(cache)), "same_extents: the sizes differ");
}

TEST_CASE("ops take formulas as options") {
  const auto x = counting<Floating<1, 1, length>>({length = 5});
  const auto y = ones<Floating<past>>({past = 2});
  const auto on_both = [&](auto f) { return elements(jit(f)(x, y)); };
  CHECK(on_both([](auto& a, auto&) { return slice<2, past, past + 2>(a); }) == Floats{2, 3});
  CHECK(on_both([](auto& a, auto&) { return pad<PadBefore<past>, ReflectMode>(a); }) ==
        Floats{2, 1, 0, 1, 2, 3, 4});
  CHECK(on_both([](auto& a, auto&) {
          return conv1d<PadAfter<past>, Stride<3>>(a, ones<Floating<1, 1, 2>>());
        }) == Floats{1, 7});
  CHECK(on_both([](auto& a, auto&) { return interpolate<Size<past>>(a); }) == Floats{0, 2});
  CHECK(on_both([](auto& a, auto&) { return topk<past>(a).first; }) == Floats{4, 3});
  CHECK(on_both([](auto& a, auto& b) { return extent_value<float, -1>(concat(flatten(a), b)); }) ==
        Floats{7});
  CHECK(elements(slice<2, 1, to_end, 2>(x)) == Floats{1, 3});
  CHECK(elements(slice<2, -1, to_end, -3>(x)) == Floats{4, 1});
  CHECK(elements(adaptive_avg_pool1d<length / 2>(x)) == Floats{1, 3});
  CHECK(elements(pad<PadAfter<named<(length + 3) / 4 * 4> - length>>(x, 9)) ==
        Floats{0, 1, 2, 3, 4, 9, 9, 9});
}

TEST_CASE("a resampling rounds at a run-time size as at a static one") {
  const auto fixed = counting<Floating<1, 1, 23, 41>>({});
  const Floating<1, 1, height, width> free = fixed;
  CHECK(elements(interpolate<Size<69, 47>, NearestExactMode>(free)) ==
        elements(interpolate<Size<69, 47>, NearestExactMode>(fixed)));
  CHECK(elements(interpolate<ScaleFactor<1.03125>>(free)) ==
        elements(interpolate<ScaleFactor<1.03125>>(fixed)));
}

TEST_CASE("layers take run-time widths, and an optimizer takes theirs") {
  struct Net {
    ETCH_MODULE(Net, (nn::Embedding<past, features>, words), (nn::MultiheadAttention<features, 2>, attention),
                (nn::LayerNorm<features>, norm), (nn::Linear<features, 3>, head));

    constexpr auto operator()(const Tensor<std::int64_t, batch, 2>& x) const {
      return head(norm(attention(words(x))));
    }
  };
  using Fixed = std::tuple<nn::Embedding<5, 6>, nn::MultiheadAttention<6, 2>, nn::LayerNorm<6>,
                           nn::Linear<6, 3>>;
  Rng rng{1};
  auto net = nn::init<Net>(rng, {past = 5, features = 6});
  rng = Rng{1};
  const auto fixed = nn::init<Fixed>(rng);
  CHECK(numbers_in(net) == numbers_in(fixed));

  const Tensor<std::int64_t, batch, 2> x{{4, 0}, {1, 3}};
  const auto& [words, attention, norm, head] = fixed;
  CHECK(distance(net(x), head(norm(attention(words(x))))) < 1e-6);

  auto train =
      jit([](Net& at, optim::Adam<Net>& adam, const Tensor<std::int64_t, batch, 2>& tokens) {
        auto [loss, slopes] =
            value_and_grad([&](const Net& n) { return sum(square(n(tokens))); })(at);
        adam.step(at, slopes);
        return loss;
      });
  optim::Adam<Net> adam;
  const float first = train(net, adam, x).item();
  CHECK(train(net, adam, x).item() < first);
  CHECK(adam.exp_avg.head.weight.extent(1) == 6);
  CHECK(zeros<Net>({past = 2, features = 4}).attention.in_proj_weight.extent(0) == 12);

  CHECK_ERROR(nn::init<Net>(rng, {past = 5}), "features has no size");
  auto odd = nn::init<Net>(rng, {past = 5, features = 7});
  optim::Adam<Net> fresh;
  CHECK_ERROR(train(odd, fresh, x), "same_extents: with");
}

TEST_CASE("a convolution takes run-time groups") {
  const auto x = wave<Tensor<double, 2, 6, 5>>("x");
  const auto fixed = filled<nn::Conv1d<6, 12, 3, Groups<6>, double>>();
  const auto free =
      filled<nn::Conv1d<features, 2 * features, 3, Groups<features>, double>>({features = 6});
  constexpr auto slopes =
      grad([](const auto& layer, const auto& at) { return sum(square(layer(at))); });
  CHECK(largest_error(numbers_in(slopes(free, Tensor<double, 2, features, 5>(x))),
                      numbers_in(slopes(fixed, x))) < 1e-12);
}

TEST_CASE("a layer takes any integer, and converts to an equal one") {
  enum Width : std::uint8_t { eight = 8 };
  Rng rng{1};
  const auto wide = nn::init<nn::Linear<std::size_t{8}, eight>>(rng);
  const nn::Linear<8, 8> plain = wide;
  CHECK(plain.weight.values().data() == wide.weight.values().data());
  const nn::Conv2d<2, 3, 3, Padding<1>> conv = nn::Conv2d<2U, 3L, 3U, Padding<1U>>{};
  CHECK(conv.weight.extent(0) == 3);
}
