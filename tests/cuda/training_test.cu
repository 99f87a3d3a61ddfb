// Steps on the device beside the same steps on the host, as the arguments change under a replay.
#include <etch/cuda.cuh>

#include "counter.hpp"
#include "shared_model.hpp"
#include "support/dice.hpp"
#include "support/tensors.hpp"

namespace test {
namespace {

constexpr double rounding = 2e-5;

template <class Model, class Step>
struct Twins {
  Run<Model> host = Run<Model>::start();
  Run<Model> device = host;
  decltype(jit(Step{}, Cuda{})) compiled = jit(Step{}, Cuda{});

  void step(const auto&... batch) {
    const float want = host_step(host, batch...);
    CHECK(compiled(device, batch...).item() == Approx(want).epsilon(0).margin(rounding));
  }

  void compare() const { CHECK(largest_error(contents(device), contents(host)) < rounding); }
};

struct CnnTwins : Twins<Cnn::Net, CnnStep> {
  Rng rng{1};

  void steps(int count, int samples = 3) {
    for (int k = 0; k < count; ++k) {
      const auto [x, y] = Cnn::samples(rng, samples);
      step(x, y);
    }
  }
};

template <class Model, class Step>
void check_five_steps() {
  Twins<Model, Step> twins;
  Rng rng{1};
  for (int k = 0; k < 5; ++k) twins.step(normal<Pictures>(rng, {batch = 3}));
  twins.compare();
  CHECK(largest_error(contents(twins.device.net), contents(Run<Model>::start().net)) > 1e-3);
}

TEST_CASE("five steps of a U-Net match the host's", "[convolves]") {
  check_five_steps<UNet, UNetStep>();
}

TEST_CASE("five steps with a gradient penalty match the host's", "[convolves]") {
  check_five_steps<Critic, PenaltyStep>();
}

TEST_CASE_METHOD(CnnTwins, "five steps of a CNN match the host's", "[convolves]") {
  steps(5);
  compare();
}

TEST_CASE_METHOD(CnnTwins, "a replay never sees stale data") {
  steps(2);
  SECTION("a changed learning rate") { host.sgd.lr = device.sgd.lr = 0.005; }
  SECTION("a short batch") { steps(3, 2); }
  SECTION("a larger batch") { steps(2, 5); }
  SECTION("a copied model") {
    const auto copy = device;
    const auto before = host;
    steps(2);
    CHECK(largest_error(contents(copy), contents(before)) < rounding);
  }
  SECTION("a replaced model") { device = host = Run<Cnn::Net>::start(); }
  SECTION("weights changed in place") {
    for (auto* run : {&host, &device}) {
      for_each_parameter([](auto& weight) { weight.mutable_values()[0] = 0.25F; }, run->net);
    }
  }
  SECTION("a step on the host in between") {
    const auto [x, y] = Cnn::samples(rng, 3);
    CHECK(host_step(device, x, y) == Approx(host_step(host, x, y)).margin(rounding));
  }
  SECTION("a batch changed in place") {
    auto [x, y] = Cnn::samples(rng, 3);
    step(x, y);
    x.mutable_values()[7] = 9;
    y.mutable_values()[0] = (y(0) + 1) % 5;
    step(x, y);
  }
  SECTION("a bad label") {
    const auto before = contents(device);
    const auto [x, y] = Cnn::samples(rng, 3);
    CHECK_ERROR(compiled(device, x, Cnn::Labels{1, 7, 9}).item(),
                "label 7 is out of range for 5 classes");
    CHECK(contents(device) == before);
  }
  SECTION("a bad label whose loss is never read") {
    const auto before = contents(device);
    const auto [x, y] = Cnn::samples(rng, 3);
    const auto go_on = [&, x = x, y = y] {
      compiled(device, x, Cnn::Labels{1, 2, -4});
      compiled(device, x, y);
      contents(device);
    };
    CHECK_ERROR(go_on(), "label -4");
    CHECK(contents(device) == before);
  }
  steps(3);
  compare();
}

TEST_CASE_METHOD(CnnTwins, "a replayed step is one launch, and neither allocates nor waits",
                 "[convolves]") {
  const auto call = [&](int samples) {
    const auto pair = Cnn::samples(rng, samples);
    device.sgd.lr = 0.01 / samples;
    return count_calls([&] { compiled(device, pair.first, pair.second); });
  };
  const Calls first = call(3);
  CHECK(first.allocations > 0);
  CHECK(first.captures == 1);
  int captures = 0;
  int launches = 0;
  for (const int samples : {3, 3, 2, 3, 2, 2}) {
    const Calls calls = call(samples);
    CHECK(calls.allocations == 0);
    CHECK(calls.waits == 0);
    CHECK(calls.copied_bytes < samples * 3 * 14 * 12 * sizeof(float) + 8192);  // and so no weights
    captures += calls.captures;
    launches += calls.graph_launches;
  }
  CHECK(captures == 1);
  CHECK(launches == 5);
  CHECK(count_calls([&] { contents(device.net); }).waits > 0);
}

TEST_CASE_METHOD(CnnTwins, "runs repeat bit for bit") {
  CnnTwins again;
  steps(2);
  again.steps(2);
  CHECK(contents(device) == contents(again.device));
}

}  // namespace
}  // namespace test
