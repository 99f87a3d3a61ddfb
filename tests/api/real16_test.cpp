// The 16-bit reals and int8 in ops, layers and optimizers. nvcc compiles this too, for the device.
#include "support/executor.hpp"
#include "support/tensors.hpp"

namespace test {
namespace {

using namespace etch;

template <class T>
using Rows = Tensor<T, batch, 37>;

template <class T>
constexpr double epsilon = std::numeric_limits<T>::epsilon();

/// Many kinds of op, each rounded once.
constexpr auto assorted = [](const auto& x, const auto& y, const Tensor<std::int64_t, 3>& picks) {
  return std::tuple{x * y + 0.1,
                    softmax(x),
                    sum<0>(x),
                    amax<1>(y),
                    cumsum<1>(x),
                    layer_norm(x),
                    matmul(transpose(x), y),
                    concat<1>(x, y),
                    index_select<1>(y, picks),
                    where(x < y, x, 2),
                    max_pool1d<2>(unsqueeze<1>(x)),
                    sort<1>(x).first};
};

TEMPLATE_TEST_CASE("a 16-bit real and a plain number mix as floats do", "", bfloat16, float16) {
  const TestType x = 1.5F;
  const std::vector<float> got{x + 1.0F, 1 + x, x - 1, 1.0F - x, x * 0.5F, 3 * x, x / 2, 3 / x};
  const std::vector<float> want{2.5F, 2.5F, 0.5F, -0.5F, 0.75F, 4.5F, 0.75F, 2.0F};
  CHECK(got == want);
}

TEMPLATE_TEST_CASE("an expression of 16-bit reals is computed in floats, and rounded at its end",
                   "", bfloat16, float16) {
  using T = TestType;
  Rng rng{1};
  const auto x = normal<Rows<T>>(rng, {batch = 5});
  const auto y = normal<Rows<T>>(rng, {batch = 5});
  const Tensor<std::int64_t, 3> picks{36, 0, 4};
  const auto got = jit(assorted, TestExecutor{})(x, y, picks);
  const auto want =
      jit(assorted, TestExecutor{})(eval(cast<float>(x)), eval(cast<float>(y)), picks);
  for_each_parameter(
      [](const auto& own, const auto& wide) {
        CHECK(elements(own) == std::vector<T>(wide.values().begin(), wide.values().end()));
      },
      got, want);
  CHECK(elements(eval((x + 4096) - 4096, TestExecutor{})) ==
        elements(cast<T>((cast<float>(x) + 4096) - 4096)));
  CHECK(sum(ones<Tensor<T, 5000>>()).item() == T(5000));  // a sum in 16 bits would stall
}

TEST_CASE("an assignment and a cast round, under jit too") {
  using Pair = Tensor<bfloat16, 2>;
  constexpr auto f = [](const Pair& x, const Scalar<bfloat16>& shift) {
    const Pair rounded = x + shift;
    return stack(rounded - shift, cast<bfloat16>(x + shift) - shift,
                 x + Pair{0.5, 0.25} + bfloat16(1));
  };
  const std::vector<bfloat16> want{0, 4, 0, 4, 2.5, 4.25};
  CHECK(elements(f(Pair{1, 3}, 256)) == want);
  CHECK(elements(jit(f, TestExecutor{})(Pair{1, 3}, bfloat16(256))) == want);
  CHECK(text(Tensor<float16, 2>{1.5, -2}) == "[ 1.5 -2. ]");
  CHECK(elements(eval(cast<float16>(Tensor<bfloat16, 2>{1e9, 3}), TestExecutor{})) ==
        std::vector<float16>{INFINITY, 3});
}

TEMPLATE_TEST_CASE("uniform 16-bit reals stay below 1, and are the same under jit", "", bfloat16,
                   float16) {
  using X = Tensor<TestType, 20000>;
  Rng rng{3};
  Rng same = rng;
  const X drawn = uniform<X>(rng);
  CHECK(amax(drawn).item() < 1);
  CHECK(elements(jit([](Rng& own) { return uniform<X>(own); }, TestExecutor{})(same)) ==
        elements(drawn));
}

TEST_CASE("int8 wraps, compares and sums as the other integers do") {
  using Bytes = Tensor<std::int8_t, length>;
  std::vector<std::int8_t> all;
  for (int k = -128; k < 128; ++k) all.push_back(static_cast<std::int8_t>(k));
  const auto [doubled, total, least, magnitudes, halves, back] = jit(
      [](const Bytes& x) {
        return std::tuple{x + x,
                          sum(x),
                          argmin(x),
                          where(x < 0, -x, x),
                          floor_divide(x, 2),
                          cast<std::int8_t>(cast<float>(x))};
      },
      TestExecutor{})(Bytes(all));
  CHECK(std::vector<std::int64_t>{doubled(0), doubled(200), total.item(), least.item(),
                                  magnitudes(1),
                                  halves(1)} == Integers{0, -112, -128, 0, 127, -64});
  CHECK(elements(back) == all);
  CHECK(text(Bytes{-3, 100}) == "[ -3 100]");
  CHECK_ERROR(Bytes{1} + 128, "does not fit the element type int8");
}

template <class T>
struct Layers {
  ETCH_MODULE(Layers, (nn::Embedding<9, 4, T>, embedding), (nn::Conv1d<4, 6, 2, T>, conv), (nn::BatchNorm<6, T>, norm), (nn::PReLU<6, T>, slope),
              (nn::MultiheadAttention<6, 2, T>, attention), (nn::GRU<6, 5, T>, gru), (nn::RMSNorm<5, T>, rms), (nn::Linear<5, 3, T>, head));

  constexpr auto operator()(const Tensor<std::int64_t, 2, 7>& tokens) {
    const Tensor h = transpose(slope(norm(conv(transpose(embedding(tokens))), nn::training)));
    return eval(head(rms(gru(attention(h)).first)));
  }
};

TEST_CASE(
    "layers with 16-bit weights take floats, give floats, and have gradients of their own type") {
  Rng rng{2};
  auto own = nn::init<Layers<bfloat16>>(rng);
  auto wide = load<Layers<float>>(to_bytes(own));
  const Tensor<std::int64_t, 2, 7> tokens{{0, 1, 2, 3, 4, 5, 6}, {8, 7, 7, 1, 0, 3, 2}};
  constexpr auto step = [](auto& net, const Tensor<std::int64_t, 2, 7>& x) {
    return value_and_grad([&](auto& at) { return sum(sin(at(x))); })(net);
  };
  const auto got = jit(step, TestExecutor{})(own, tokens);
  const auto want = jit(step)(wide, tokens);
  CHECK(has_type<Scalar<float>>(got.first));
  CHECK(got.first.item() == Approx(want.first.item()).epsilon(1e-5));
  const auto check_rounded = [](const auto& a, const auto& b) {
    CHECK(distance(cast<float>(a), b) <= 1e-5 + epsilon<bfloat16> * amax(abs(b)).item());
  };
  const auto widened = load<Layers<float>>(to_bytes(got.second));
  for_each_parameter(check_rounded, widened, want.second);
  check_rounded(own.norm.running_var, wide.norm.running_var);
  CHECK(has_type<Tensor<bfloat16, 3>>(own.head(Tensor<bfloat16, 5>{})));
}

TEMPLATE_TEST_CASE("optimizers keep their averages of 16-bit parameters as floats", "", bfloat16,
                   float16) {
  using Weights = Tensor<TestType, 3>;
  using Wide = Tensor<float, 3>;
  // Squared, these underflow a float16. And in either type, a decay of 0.999 would round away.
  const Weights slopes{0x1p-14F, -0x1p-13F, 0x1p-12F};
  const auto train = [&](auto optimizer, auto wide_optimizer, auto step) {
    Weights own;
    Wide wide;
    for (int k = 0; k < 6; ++k) {
      step(own, optimizer, slopes);
      wide_optimizer.step(wide, cast<float>(slopes));
    }
    CHECK(distance(cast<float>(own), wide) <= 3 * epsilon<TestType> * amax(abs(wide)).item());
    CHECK(amin(abs(wide)).item() > 1e-3);
  };
  constexpr auto step = [](Weights& at, auto& optimizer, const Weights& g) {
    optimizer.step(at, g);
  };
  train(optim::Adam<Weights>{}, optim::Adam<Wide>{}, step);
  train(optim::AdamW<Weights>{}, optim::AdamW<Wide>{}, jit(step, TestExecutor{}));
  train(optim::SGD<Weights>{{.lr = 8, .momentum = 0.9}},
        optim::SGD<Wide>{{.lr = 8, .momentum = 0.9}}, jit(step, TestExecutor{}));

  optim::Ema<Weights> ema;
  auto update =
      jit([](optim::Ema<Weights>& kept, const Weights& at) { kept.update(at); }, TestExecutor{});
  ema.update(ones<Weights>());
  for (int k = 0; k < 100; ++k) update(ema, zeros<Weights>());
  CHECK(ema.average(0) == TestType(std::pow(0.999, 100)));
}

TEST_CASE("16-bit reals pass through scan, vmap and checkpoint, with their gradients") {
  using Steps = Tensor<bfloat16, length, 2>;
  using Row = Tensor<bfloat16, 2>;
  constexpr auto f = [](const Steps& xs, const Row& w) {
    const auto loss = [&](const Row& at) {
      const auto step = [&](const Row& h, const Row& x) {
        return std::pair<Row, Row>{h + x * at, h};
      };
      const Row last = scan(step, at, xs).first;
      return sum(last) + sum(vmap(checkpoint([&](const Row& x) { return x * at; }))(xs));
    };
    return value_and_grad(loss)(w);
  };
  const auto [value, slopes] = jit(f, TestExecutor{})(Steps{{1, 2}, {3, 4}}, Row{2, -1});
  CHECK(value.item() == 5);
  CHECK(elements(slopes) == std::vector<bfloat16>{9, 13});
}

}  // namespace
}  // namespace test
