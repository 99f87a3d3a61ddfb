// What the device's products, convolutions and attention make of layouts and of 16-bit types.
#include <etch/cuda.cuh>

#include "support/tensors.hpp"

namespace test {
namespace {

using namespace etch;

std::vector<std::string> kernels_with(const Plan& plan, const std::string& text) {
  std::vector<std::string> found;
  std::ranges::copy_if(plan.kernels, std::back_inserter(found), [&](const std::string& kernel) {
    return kernel.find(text) != std::string::npos;
  });
  return found;
}

TEST_CASE("products read and write heads where they lie, and add a bias themselves") {
  using States = Tensor<float, batch, 5, 24>;
  constexpr auto mix = [](const nn::Linear<24, 24>& layer, const States& x) {
    const Tensor heads = transpose<1, 2>(unflatten<2, 3, 8>(layer(x)));
    return relu(layer(flatten<2>(transpose<1, 2>(matmul(matmul(heads, transpose(heads)), heads)))));
  };
  Rng rng{1};
  const auto layer = nn::init<nn::Linear<24, 24>>(rng);
  States x = normal<States>(rng, {batch = 4});
  auto device = jit(mix, Cuda{});
  CHECK(distance(device(layer, x), mix(layer, x)) < 1e-5);
  const Plan plan = device.plan(layer, x);
  CHECK(kernels_with(plan, "copy").empty());
  CHECK(kernels_with(plan, "matmul + add:").size() == 1);
  x.mutable_values()[0] = NAN;
  CHECK(std::isnan(device(layer, x)(0, 0, 0)));
}

using Images = Tensor<float, batch, 8, 6, 10>;
using Filters = Tensor<float, 8, 8, 3, 3>;

struct Residual {
  using Half = nn::Sequential<nn::Conv2d<8, 8, 3, Padding<1>, NoBias>, nn::BatchNorm2d<8>>;
  ETCH_MODULE(Residual, (Half, first), (Half, second));

  constexpr auto operator()(const Images& x) {
    const Tensor h = max_pool2d<2>(relu(first(x, nn::training)));
    return eval(mean(square(relu(second(h, nn::training) + h))));
  }
};

TEST_CASE("under autocast, images stay channels-last and in 16 bits", "[convolves]") {
  constexpr auto slopes = [](Residual& net, const Images& x) {
    return grad(autocast<bfloat16>([&](Residual& at) { return at(x); }))(net);
  };
  Rng rng{1};
  auto net = nn::init<Residual>(rng);
  const auto x = normal<Images>(rng, {batch = 7});
  auto device = jit(slopes, Cuda{});
  for_each_parameter(
      [](const auto& a, const auto& b) { CHECK(distance(a, b) < 0.02 * amax(abs(b)).item()); },
      device(net, x), jit(slopes)(net, x));
  if (std::getenv("ETCH_NO_CUDNN") != nullptr || !ETCH_TEST_HAS_CUDNN) return;
  const Plan plan = device.plan(net, x);
  CHECK(kernels_with(plan, "copy: bfloat16[7,").size() == 1);
  CHECK(kernels_with(plan, "copy: float[7,").empty());
  CHECK(kernels_with(plan, "bfloat16[8, 8, 3, 3] -> bfloat16[7,").size() == 2);
}

TEST_CASE("16-bit operands give a result that is kept as floats all its digits", "[convolves]") {
  using Heads = Tensor<bfloat16, 2, 70, 8>;
  constexpr auto f = [](const Tensor<bfloat16, 2, 8, 6, 10>& x,
                        const Tensor<bfloat16, 8, 8, 3, 3>& w, const Heads& h) {
    const Tensor wide = cast<float>(h);
    return std::pair{eval(conv2d(cast<float>(x), cast<float>(w))),
                     eval(scaled_dot_product_attention(wide, wide, wide))};
  };
  Rng rng{1};
  const Tensor x = cast<bfloat16>(normal<Tensor<float, 2, 8, 6, 10>>(rng));
  const Tensor w = cast<bfloat16>(normal<Filters>(rng));
  const Tensor h = cast<bfloat16>(normal<Tensor<float, 2, 70, 8>>(rng));
  for_each_parameter([](const auto& a, const auto& b) { CHECK(distance(a, b) < 2e-5); },
                     jit(f, Cuda{})(x, w, h), jit(f)(x, w, h));
}

TEST_CASE("a convolution's bits depend neither on alignment nor on earlier sizes", "[convolves]") {
  constexpr auto convolve = [](const Images& x, const Filters& w) {
    return conv2d<Padding<1>>(x, w);
  };
  Rng rng{1};
  const auto w = normal<Filters>(rng);
  const auto x = normal<Images>(rng, {batch = 2});
  const Tensor padded = concat<0>(zeros<Tensor<float, 1>>(),
                                  reshape<960>(same_extents<Tensor<float, 2, 8, 6, 10>>(x)));
  for (const bool tf32 : {false, true}) {
    const Images want = jit(convolve, Cuda{.tf32 = tf32})(x, w);
    CHECK(distance(want, convolve(x, w)) < (tf32 ? 0.05 : 1e-4));
    auto used = jit(convolve, Cuda{.tf32 = tf32});
    used(normal<Images>(rng, {batch = 40}), w);
    for (int k = 0; k < 3; ++k)
      CHECK(distance(used(device_view<Images>(device_data(padded) + 1, {batch = 2}), w), want) ==
            0);
  }
}

}  // namespace
}  // namespace test
