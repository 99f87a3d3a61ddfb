// ops/batching_test.cpp checks each op's batching rule.
#include "support/pytorch.hpp"

using namespace test;

namespace {

using Image = Tensor<double, 1, 2, 6, 6>;
using Label = Tensor<std::int64_t, 1>;
using Images = Tensor<double, batch, 1, 2, 6, 6>;
using Labels = Tensor<std::int64_t, batch, 1>;
using Net = nn::Sequential<nn::Conv2d<2, 4, 3, Padding<1>, double>, nn::ReLU, nn::MaxPool2d<2>,
                           nn::Conv2d<4, 3, 2, double>, nn::Flatten<>, nn::Linear<12, 5, double>>;

constexpr auto loss = [](const Net& net, const Image& x, const Label& y) {
  return cross_entropy(net(x), y);
};

}  // namespace

TEST_CASE("per-sample gradients through vmap are those of a loop over the samples") {
  constexpr auto each = [](const Net& net, const Images& xs, const Labels& ys) {
    return vmap([&](const Image& x, const Label& y) { return leaves(grad(loss)(net, x, y)); })(xs,
                                                                                               ys);
  };
  const auto net = filled<Net>();
  const auto xs = wave<Images>("x", {batch = 3});
  const Labels ys{{4}, {0}, {2}};
  auto batched = jit(each);
  const auto gradients = batched(net, xs, ys);
  CHECK(has_type<Tensor<double, batch, 5, 12>>(std::get<4>(gradients)));
  CHECK(largest_error(numbers_in(gradients), numbers_in(each(net, xs, ys))) < 1e-14);
  for (const std::string& kernel : batched.plan(net, xs, ys).kernels)
    CHECK(!kernel.starts_with("scan"));

  CHECK(std::get<0>(batched(net, Images{}, Labels{})).extent(0) == 0);
  CHECK_ERROR(batched(net, xs, ys + 1), "label 5 is out of range");
  CHECK_ERROR(each(net, xs, Labels{{1}}), "axis 0 differs");
}

TEST_CASE("vmap over a basis gives a Jacobian") {
  using Point = Tensor<float, 2>;
  auto jacobian = jit([](const Point& x) {
    const auto f = [](const Point& at) { return at * sum(at); };
    return vmap([&](const Point& v) { return jvp(f, x, v).second; })(
        Tensor<float, 2, 2>{{1, 0}, {0, 1}});
  });
  CHECK(elements(jacobian(Point{1, 2})) == Floats{4, 2, 1, 5});
}

TEST_CASE("each sample may have a generator of its own") {
  using Seeds = Tensor<std::int64_t, batch>;
  constexpr auto noise = vmap([](const Scalar<std::int64_t>& seed) {
    Rng rng;
    rng.seed = seed;
    return normal<Tensor<float, 3>>(rng);
  });
  const Seeds seeds{7, 8, 7};
  const Tensor drawn = jit(noise)(seeds);
  CHECK(elements(drawn) == elements(noise(seeds)));
  CHECK(drawn(0, 1) == drawn(2, 1));
  CHECK(drawn(0, 1) != drawn(1, 1));
}

TEST_CASE("what does not depend on the sample is repeated") {
  auto constant = jit([](const Tensor<float, batch>& x, const Scalar<float>& shared) {
    return vmap([&](const Scalar<float>& each) { return std::pair{shared * 2, each}; })(x);
  });
  CHECK(numbers_in(constant(Tensor<float, batch>{1, 2}, 4)) == std::vector<double>{8, 8, 1, 2});
}
