#include "support/folder.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

namespace {

using Net = nn::Sequential<nn::Linear<3, 4, double, NoBias>, nn::BatchNorm<4, double>, nn::Tanh,
                           nn::Linear<4, 1, double>>;
using Optimizers = std::tuple<optim::Adam<Net>, optim::AdamW<Net>, optim::SGD<Net>>;

struct Training {
  Net net;
  Optimizers optimizers;
  Rng rng;
  Scalar<std::int64_t> steps;

  static Training start() {
    Rng rng{7};
    return {nn::init<Net>(rng),
            {optim::Adam<Net>{{.lr = 0.01}}, optim::AdamW<Net>{{.lr = 0.02}},
             optim::SGD<Net>{{.lr = 0.03, .momentum = 0.5}}},
            rng,
            0};
  }

  Training& go_on(int count) {
    auto step = jit([](Net& net, Optimizers& optimizers, Rng& rng) {
      const Tensor x = normal<Tensor<double, 5, 3>>(rng);
      const Net gradients =
          grad([&](Net& at) { return mean(square(at(x, nn::training) - 1)); })(net);
      std::apply([&](auto&... each) { (each.step(net, gradients), ...); }, optimizers);
    });
    for (int k = 0; k < count; ++k) step(net, optimizers, rng);
    steps += count;
    return *this;
  }

  [[nodiscard]] auto bytes() const { return to_bytes(std::tie(net, optimizers, rng, steps)); }
};

}  // namespace

TEST_CASE("a run goes on from a checkpoint to the same bits") {
  const Folder folder;
  Training first = Training::start().go_on(3);
  save_checkpoint(folder.path / "run", first.net, first.optimizers, first.rng, first.steps);
  Training second;
  CHECK_ERROR(load_checkpoint(folder.path / "run", second.net, second.optimizers, second.rng),
              "\"extra\"");
  CHECK(second.bytes() == Training{}.bytes());
  load_checkpoint(folder.path / "run", second.net, second.optimizers, second.rng, second.steps);
  CHECK(second.go_on(2).bytes() == first.go_on(2).bytes());
  CHECK(to_bytes(load<Net>(folder.path / "run", {.prefix = "model."})) ==
        to_bytes(Training::start().go_on(3).net));
}

// The fixture is `Training::start().go_on(3)`, and is never written again.
TEST_CASE("a checkpoint of format 1 opens, and its run goes on") {
  Training old;
  load_checkpoint(ETCH_FIXTURES "/checkpoint_format1.safetensors", old.net, old.optimizers, old.rng,
                  old.steps);
  const auto compare = [](const auto& got, const auto& want) { CHECK(distance(got, want) < 1e-9); };
  const Training fresh = Training::start().go_on(5);
  CHECK(old.go_on(2).steps.item() == 5);
  for_each_parameter(compare, old.net, fresh.net);
  for_each_parameter(compare, old.optimizers, fresh.optimizers);
  compare(old.net.get<1>().running_var, fresh.net.get<1>().running_var);
}
