// nvcc compiles this too, for the device.
#include "support/executor.hpp"
#include "support/tensors.hpp"

namespace test {
namespace {

using namespace etch;

using Tokens = Tensor<std::int64_t, batch>;
using Rows = Tensor<float, batch, 70>;

template <class W>
struct Tied {
  ETCH_MODULE(Tied, (nn::Embedding<21, 70, W>, embedding), (nn::Linear<70, 70, W>, frozen), (nn::Linear<70, 70>, adapter));

  constexpr auto operator()(const Tokens& tokens) const {
    const Rows h = adapter(embedding(tokens));
    return linear(checkpoint([&](const Rows& own) { return tanh(frozen(own)); })(h),
                  embedding.weight);
  }
};

double relative_error(const auto& got, const auto& want) {
  return std::sqrt(sum(square(got - want)).item() / sum(square(want)).item());
}

TEMPLATE_TEST_CASE("quantised layers are near real ones, and differentiate only their input", "",
                   Quantized<8>, Quantized<4>) {
  Rng rng{1};
  Rng same = rng;
  const auto real = nn::init<Tied<float>>(rng);
  const auto net = load<Tied<TestType>>(to_bytes(real));
  CHECK(to_bytes(nn::init<Tied<TestType>>(same)) == to_bytes(net));
  CHECK(relative_error(cast<float>(net.frozen.weight), real.frozen.weight) <
        (std::is_same_v<TestType, Quantized<8>> ? 0.005 : 0.08));

  const auto twin = load<Tied<float>>(to_bytes(net));  // with the same weights, as floats
  const Tokens tokens{20, 0, 3, 3, 11};
  CHECK(distance(eval(net.embedding(tokens), TestExecutor{}), twin.embedding(tokens)) == 0);
  CHECK(relative_error(
            jit([](const Tied<TestType>& at, const Tokens& x) { return at(x); }, TestExecutor{})
                .freeze(net)(tokens),
            twin(tokens)) < 0.015);
  CHECK_ERROR(eval(net.embedding(Tokens{21})), "out of range");

  constexpr auto slopes = [](const auto& at, const Tokens& x) {
    return grad([&](const auto& own) { return cross_entropy(own(x), x); })(at);
  };
  const auto got = jit(slopes, TestExecutor{})(net, tokens);
  const auto want = jit(slopes)(twin, tokens);
  CHECK(relative_error(got.adapter.weight, want.adapter.weight) < 0.03);
  CHECK(relative_error(got.frozen.bias, want.frozen.bias) < 0.03);
  CHECK(amax(abs(cast<float>(got.frozen.weight))).item() == 0);
}

TEST_CASE("an optimizer leaves quantised weights alone, and trains what is around them") {
  using Net = Tied<Quantized<8>>;
  Rng rng{2};
  auto net = nn::init<Net>(rng);
  const auto before = to_bytes(net.embedding);
  optim::AdamW<Net> adam{{.lr = 0.01}};
  auto step = jit(
      [](Net& at, optim::AdamW<Net>& optimizer, const Tokens& x) {
        auto [loss, gradients] =
            value_and_grad([&](const Net& own) { return cross_entropy(own(x), x); })(at);
        optim::clip_grad_norm(gradients, 1.0);
        optimizer.step(at, gradients);
        return loss;
      },
      TestExecutor{});
  const Tokens tokens{20, 0, 3, 11};
  const float first = step(net, adam, tokens).item();
  for (int k = 0; k < 4; ++k) step(net, adam, tokens);
  CHECK(step(net, adam, tokens).item() < first / 4);
  CHECK(to_bytes(net.embedding) == before);
}

TEST_CASE("a quantised layer takes run-time sizes, vmap and scan, and freezing it copies nothing") {
  using Layer = nn::Linear<length, length, NoBias, Quantized<4>>;
  using Steps = Tensor<float, 3, length>;
  using Row = Tensor<float, length>;
  Rng rng{3};
  const auto layer = nn::init<Layer>(rng, {length = 150});
  const auto xs = normal<Steps>(rng, {length = 150});
  auto both =
      jit(
          [](const Layer& at, const Steps& all) {
            const auto step = [&](const Row& h, const Row& x) { return std::pair{h, at(x)}; };
            return std::tuple{vmap([&](const Row& x) { return at(x); })(all),
                              scan(step, sum<0>(all), all).second, at};
          },
          TestExecutor{})
          .freeze(layer);
  const auto [mapped, scanned, copy] = both(xs);
  CHECK(distance(mapped, layer(xs)) < 1e-5);
  CHECK(distance(scanned, mapped) < 1e-5);
  CHECK(to_bytes(copy) == to_bytes(layer));
  CHECK(both.plan(xs).arena_bytes < 150 * 150 / 2);
}

}  // namespace
}  // namespace test
