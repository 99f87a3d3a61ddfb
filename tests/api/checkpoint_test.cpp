#include "support/pytorch.hpp"

using namespace test;

namespace {

using Rows = Tensor<double, batch, 16>;

struct Block {
  ETCH_MODULE(Block, (nn::Linear<16, 64, double>, up), (nn::BatchNorm<64, double>, norm), (nn::Linear<64, 16, double>, down));

  constexpr Rows operator()(const Rows& x, auto mode) {
    return x + down(dropout(gelu(norm(up(x), mode)), 0.25, mode));
  }
};

using Net = std::array<Block, 6>;

template <bool Checkpoints>
constexpr auto step = [](Net& net, Rng& rng, const Rows& x) {
  const auto loss = [&](Net& at) {
    Rows h = x;
    for (Block& block : at) {
      const auto apply = [&](const Rows& input) { return block(input, nn::training(rng)); };
      if constexpr (Checkpoints) {
        h = checkpoint(apply)(h);
      } else {
        h = apply(h);
      }
    }
    return mean(square(h));
  };
  return value_and_grad(loss)(net);
};

}  // namespace

TEST_CASE("a checkpoint saves memory, and changes neither gradients, draws nor State") {
  Rng rng{1};
  Net plain = nn::init<Net>(rng);
  Net saving = plain;
  const auto x = normal<Rows>(rng, {batch = 512});
  Rng twin = rng;
  auto with = jit(step<true>);
  auto without = jit(step<false>);
  CHECK(largest_error(numbers_in(with(saving, twin, x)), numbers_in(without(plain, rng, x))) <
        1e-13);
  CHECK(largest_error(numbers_in(saving), numbers_in(plain)) < 1e-13);
  CHECK(saving[0].norm.num_batches_tracked.item() == 1);
  CHECK(twin.draws.item() == rng.draws.item());
  CHECK(2 * with.plan(saving, twin, x).arena_bytes < without.plan(plain, rng, x).arena_bytes);
}

TEST_CASE("a checkpoint returns any tree, and what it assigns keeps its derivative") {
  using Line = Tensor<float, length>;
  constexpr auto loss = [](const Line& x) {
    Scalar<float> extra;
    const auto [same, twice, best] = checkpoint([&](const Line& at, int factor) {
      extra = sum(at * at);
      return std::tuple{at, at * factor, argmax(at)};
    })(x + 1, 2);
    return sum(same + twice) * cast<float>(best) + extra;
  };
  CHECK(loss(Line{1, 2}).item() == 28);
  CHECK(elements(grad(loss)(Line{1, 2})) == Floats{7, 9});
}
