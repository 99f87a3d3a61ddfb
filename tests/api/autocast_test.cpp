// nvcc compiles this too, for the device.
#include "support/executor.hpp"
#include "support/tensors.hpp"

namespace test {
namespace {

using namespace etch;

using Images = Tensor<float, batch, 3, 8, 8>;
using Labels = Tensor<std::int64_t, batch>;

struct Net {
  ETCH_MODULE(Net, (nn::Conv2d<3, 8, 3, Padding<1>>, first), (nn::BatchNorm<8>, norm), (nn::Conv2d<8, 8, 3, Padding<1>>, second),
              (nn::MultiheadAttention<8, 2>, attention), (nn::Linear<128, 5>, head));

  constexpr auto operator()(const Images& x) {
    const Tensor h = gelu(norm(first(x), nn::training));
    const Tensor tokens = transpose(flatten<2>(
        avg_pool2d<2>(checkpoint([&](const auto& own) { return tanh(second(own)); })(h))));
    return eval(head(flatten<1>(attention(tokens))));
  }
};

constexpr auto loss = [](Net& net, const Images& x, const Labels& y) {
  return cross_entropy(net(x), y);
};

TEMPLATE_TEST_CASE("a step under autocast is near the one in floats, and all it gives is floats",
                   "[convolves]", bfloat16, float16) {
  Rng rng{5};
  Net net = nn::init<Net>(rng);
  Net plain = net;
  const auto x = normal<Images>(rng, {batch = 4});
  const Labels y{0, 4, 2, 2};
  auto step = jit(
      [](Net& at, const Images& images, const Labels& labels) {
        return value_and_grad(autocast<TestType>(loss))(at, images, labels);
      },
      TestExecutor{});
  const auto [value, gradients] = step(net, x, y);
  const auto [want, want_gradients] = value_and_grad(loss)(plain, x, y);
  const double epsilon = std::numeric_limits<TestType>::epsilon();
  CHECK(value.item() != want.item());
  CHECK(value.item() == Approx(want.item()).epsilon(epsilon));
  for_each_parameter(
      [&](const auto& a, const auto& b) {
        CHECK(distance(a, b) <= 4 * epsilon * (amax(abs(b)).item() + 0.01));
      },
      gradients, want_gradients);
  CHECK(distance(cast<float>(cast<TestType>(gradients.head.weight)), gradients.head.weight) > 0);
  CHECK(distance(net.norm.running_var, plain.norm.running_var) < epsilon);
  CHECK(net.norm.num_batches_tracked.item() == 1);
}

TEST_CASE("autocast rounds the operands and the results of products, and nothing outside") {
  using Pair = Tensor<float, 1, 2>;
  static constexpr auto product = [](const Pair& a, const Pair& b) { return linear(a, b); };
  const Pair a{{1 + 0x1p-10F, 1}};
  const Pair b{{256, 1}};
  CHECK(autocast<bfloat16>(product)(a, b).item() == 256);
  auto both = jit(
      [](const Pair& x, const Pair& y) {
        return concat<0>(autocast<bfloat16>(product)(x, y) + 0.25, product(x, y));
      },
      TestExecutor{});
  CHECK(elements(both(a, b)) == Floats{256.25, 257.25});
}

TEST_CASE("under autocast, the activations that a gradient keeps take half the memory") {
  using Block = nn::Sequential<nn::Linear<32, 32>, nn::ReLU>;
  using Deep = std::array<Block, 12>;
  using Rows = Tensor<float, batch, 32>;
  static constexpr auto total = [](const Deep& net, Rows x) {
    for (const Block& block : net) x = block(x);
    return sum(x);
  };
  const auto arena = [](auto f) {
    return static_cast<double>(jit(f).plan(Deep{}, zeros<Rows>({batch = 4096})).arena_bytes);
  };
  CHECK(arena([](const Deep& net, const Rows& x) {
          return grad(autocast<bfloat16>(total))(net, x);
        }) < 0.7 * arena([](const Deep& net, const Rows& x) { return grad(total)(net, x); }));
}

}  // namespace
}  // namespace test
