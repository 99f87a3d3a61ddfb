// The layers that came with 0.2, and attention over a cache.
#include "../0.1/expect.hpp"

using namespace etch;

namespace {

using Square = Tensor<float, 2, 2>;

void norms_and_activations() {
  Rng rng{0};
  const Tensor<float, 1, 2, 2> x{{{-3, 4}, {8, 6}}};
  const auto slopes = nn::init<nn::PReLU<2>>(rng);
  expect(slopes.weight, {0.25, 0.25});
  expect(concat(slopes(x), nn::Hardsigmoid{}(x), nn::Hardswish{}(x), nn::Mish{}(x)),
         {-0.75, 4, 8, 6, 0, 1, 1, 1, 0, 4, 8, 6, -0.14565, 3.99741, 8, 5.99993});
  auto rms = nn::init<nn::RMSNorm<2>>(rng);
  rms.weight = {1, 2};
  auto affine = nn::init<nn::InstanceNorm<2, nn::Affine>>(rng);
  affine.bias = {0, 5};
  expect(concat(rms(x), affine(x), nn::InstanceNorm1d<2>{}(x)),
         {-0.84853, 2.26274, 1.13137, 1.69706, -1, 1, 6, 4, -1, 1, 1, -1});
  static_assert(std::is_same_v<nn::InstanceNorm2d<2>, nn::InstanceNorm3d<2>>);
  expect(nn::InstanceNorm2d<2>{}(nn::PixelShuffle<2>{}(repeat<1, 4, 1, 1>(reshape<1, 2, 1, 2>(x)))),
         {-1.62817, 1.02513, 0.06030, 0.54272, -1.62817, 1.02513, 0.06030, 0.54272, -1.62817,
          1.02513, 0.06030, 0.54272, -1.62817, 1.02513, 0.06030, 0.54272});
}

void losses() {
  const Square x{{-1, -2}, {-3, -4}};
  const Square target{{1, 0}, {0, 1}};
  const Tensor<std::int64_t, 2> labels{0, 1};
  expect(stack(nn::MSELoss<>{}(x, target), nn::L1Loss<ReduceSum>{}(x, target),
               nn::HuberLoss<>{}(x, target), nn::KLDivLoss<>{}(x, target),
               nn::BCEWithLogitsLoss<>{}(x, target), nn::NLLLoss<>{}(x, labels),
               nn::CrossEntropyLoss<>{}(x, labels)),
         {10.5, 12, 2.5, 1.25, 1.37673, 2.5, 0.81326});
}

void attention() {
  using Queries = Tensor<float, 1, 2, length, 1>;
  using Keys = Tensor<float, 1, 1, length, 1>;
  static constexpr Runtime<struct Capacity> capacity;
  using Cache = nn::KeyValueCache<float16, 1, 1, capacity, 1>;

  // The first head weighs all keys alike, and the second prefers the greater one.
  const Queries q{{{{0}, {0}}, {{1}, {1}}}};
  const Keys k{{{{2}, {4}}}};
  Rng rng{0};
  expect(scaled_dot_product_attention<IsCausal>(q, k, k, 0.5, nn::inference), {2, 3, 2, 3.76159});
  expect(scaled_dot_product_attention(q, k, k, q == 0, 1, nn::training(rng)), {0, 0, 0, 0});

  auto attend = jit([](Cache& cache, const Queries& query, const Keys& key) {
    return cache.attend(query, key, key);
  });
  auto cache = zeros<Cache>({capacity = 3});
  expect(attend(cache, q, k), {2, 3, 2, 3.76159});
  expect(throws([&] { return attend(cache, q, k); }));
  expect(cache.filled, {2});
  cache.filled = 1;
  expect(attend(cache, Queries{{{{0}}, {{0}}}}, Keys{{{{8}}}}), {5, 5});
  expect(cache.keys(0, 0, 1, 0) == 8 && cache.values(0, 0, 0, 0) == 2);
}

}  // namespace

int main() {
  return run([] {
    norms_and_activations();
    losses();
    attention();
  });
}
