// Loops, checkpoints, vmap and changing sizes on a device, beside the host.
#include <etch/cuda.cuh>

#include "support/dice.hpp"
#include "support/pytorch.hpp"

namespace test {
namespace {

using Reader = nn::LSTM<3, 4, nn::Bidirectional>;
using Sequence = Tensor<float, length, batch, 3>;

struct Train {
  constexpr auto operator()(Reader& net, optim::SGD<Reader>& sgd, const Sequence& x) const {
    const auto loss = [&](const Reader& at) {
      return sum(square(checkpoint([&](const Sequence& own) { return at(own).first; })(x)));
    };
    const auto [value, gradients] = value_and_grad(loss)(net);
    sgd.step(net, gradients);
    return value;
  }
};

TEST_CASE("a recurrent layer trains as on the host, while its lengths change") {
  Rng rng{1};
  auto host = nn::init<Reader>(rng);
  auto device = host;
  optim::SGD<Reader> host_sgd{{.lr = 0.1, .momentum = 0.5, .dampening = 0.2}};
  auto device_sgd = host_sgd;
  auto on_host = jit(Train{});
  auto on_device = jit(Train{}, Cuda{});
  for (const int steps : {3, 3, 3, 1, 0, 4, 3}) {
    const auto x = normal<Sequence>(rng, {length = steps, batch = 2});
    CHECK(on_device(device, device_sgd, x).item() ==
          Approx(on_host(host, host_sgd, x).item()).margin(1e-5));
  }
  CHECK(largest_error(numbers_in(device), numbers_in(host)) < 1e-5);
}

using Filter =
    nn::Sequential<nn::Conv2d<2, 3, 3, Stride<2>, Padding<1>>, nn::MaxPool2d<2, CeilMode>>;
using Photos = Tensor<float, batch, 2, data::height, data::width>;

struct EachGradient {
  constexpr auto operator()(const Filter& net, const Photos& x) const {
    return vmap([&](const auto& photo) {
      return leaves(grad([&](const Filter& at) { return sum(sin(at(unsqueeze<0>(photo)))); })(net));
    })(x);
  }
};

TEST_CASE("each sample's gradient is the host's, at any size", "[convolves]") {
  Rng rng{1};
  const auto net = nn::init<Filter>(rng);
  auto on_host = jit(EachGradient{});
  auto on_device = jit(EachGradient{}, Cuda{});
  for (const int rows : {5, 8, 1, 5}) {
    const auto x = normal<Photos>(rng, {batch = 3, data::height = rows, data::width = 6});
    CHECK(largest_error(numbers_in(on_device(net, x)), numbers_in(on_host(net, x))) < 1e-5);
  }
}

TEST_CASE("nvcc takes a type that an op has named before the program does") {
  const auto flat = eval(flatten<1>(ones<Tensor<float, batch, 3, 11>>({batch = 2})), Cuda{});
  CHECK(numbers_in(flat) == numbers_in(ones<Tensor<float, batch, 33>>({batch = 2})));
}

inline constexpr Runtime<struct Units> units;

TEST_CASE("layers of a run-time width run on a device") {
  Rng rng{1};
  const auto net =
      nn::init<std::pair<nn::Conv1d<2, units, 3>, nn::GRUCell<4, units>>>(rng, {units = 5});
  constexpr auto run = [](const auto& layers, const Tensor<float, 1, 2, 6>& x) {
    return layers.second(layers.first(x));
  };
  const auto x = normal<Tensor<float, 1, 2, 6>>(rng);
  const auto got = jit(run, Cuda{})(net, x);
  CHECK(got.extent(2) == 5);
  CHECK(largest_error(numbers_in(got), numbers_in(jit(run)(net, x))) < 1e-5);
}

}  // namespace
}  // namespace test
