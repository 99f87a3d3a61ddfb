#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Many = Tensor<float, batch, 100>;

constexpr auto two_draws = [](Rng& rng, const Many& like) {
  const Many first = uniform<Many>(rng, sizes_of(like));
  return std::pair{first, normal<Many>(rng, sizes_of(like))};
};

}  // namespace

TEST_CASE("a seed gives the same numbers with and without jit, on any number of threads") {
  const auto like = zeros<Many>({batch = 300});
  Rng plain{7};
  const auto [uniforms, normals] = two_draws(plain, like);
  CHECK(plain.draws.item() == 2);
  for (const int threads : {1, 2, 3}) {
    Rng rng{7};
    const auto [first, second] = jit(two_draws, Host{threads})(rng, like);
    CHECK(distance(first, uniforms) == 0);
    CHECK(distance(second, normals) == 0);
    CHECK(rng.draws.item() == 2);
  }
  Rng other{8};
  CHECK(distance(two_draws(other, like).first, uniforms) > 0.9);
  CHECK(distance(two_draws(plain, like).first, uniforms) > 0.9);
}

TEST_CASE("a draw happens once, at the call") {
  Rng rng{1};
  const auto noise = normal<Tensor<float, 9>>(rng) * 2;
  CHECK(rng.draws.item() == 1);
  CHECK(distance(noise - noise, noise * 0) == 0);
}

TEMPLATE_TEST_CASE("the distributions have the right moments", "", float, double) {
  using Draws = Tensor<TestType, 400'000>;
  Rng rng{5};
  const Draws u = uniform<Draws>(rng);
  const Draws n = normal<Draws>(rng);
  CHECK(amin(u).item() >= 0);
  CHECK(amax(u).item() < 1);
  CHECK(mean(u).item() == Approx(0.5).margin(0.002));
  CHECK(var(u).item() == Approx(1.0 / 12).margin(0.001));
  CHECK(mean(n).item() == Approx(0).margin(0.006));
  CHECK(mean(square(n)).item() == Approx(1).margin(0.01));
  CHECK(mean(square(square(n))).item() == Approx(3).margin(0.06));
  CHECK(mean(u * n).item() == Approx(0).margin(0.004));
}
