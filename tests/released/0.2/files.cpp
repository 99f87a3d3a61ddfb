// Small weights, shards, pictures and a stored checkpoint. It writes in the working folder.
#include <fstream>

#include "../0.1/expect.hpp"

using namespace etch;

namespace {

using Pair = Tensor<float, 2>;

// How the scales are chosen may change, so the results count only to the nearest whole number.
void quantised() {
  const nn::Linear<2, 2, NoBias> real{{{1, -2}, {0, 4}}, {}};
  const auto layer = load<nn::Linear<2, 2, NoBias, Quantized<8>>>(to_bytes(real));
  expect(round(layer(Pair{5, 1})), {3, 4});
  const auto table = load<nn::Embedding<2, 2, nn::Quantized<4>>>(to_bytes(layer));
  expect(round(cast<float>(table.weight)), {1, -2, 0, 4});
  expect(round(table(Tensor<std::int64_t, 1>{1})), {0, 4});
  expect(round(linear(Pair{0, 0.5}, table.weight)), {-1, 2});
}

struct First {
  ETCH_MODULE(First, (Pair, a));
};
struct Second {
  ETCH_MODULE(Second, (Pair, b));
};
struct Both {
  ETCH_MODULE(Both, (Pair, a), (Tensor<bfloat16, 2>, b));
};

void shards_and_pictures() {
  save("shard1.safetensors", First{{1, 2}});
  save("shard2.safetensors", Second{{3, 257}});
  std::ofstream("shards.safetensors.index.json")
      << R"({"weight_map": {"a": "shard1.safetensors", "b": "shard2.safetensors"}})";
  const auto both = load<Both>("shards.safetensors.index.json");
  expect(both.a, {1, 2});
  expect(both.b, {3, 256});

  data::save_image("classes.png", data::Image<1>{{{7, 200}}});
  const data::Image<1, std::int32_t> classes = data::load_image<1, std::int32_t>("classes.png");
  expect(classes, {7, 200});
}

struct Net {
  ETCH_MODULE(Net, (Pair, plain), (Tensor<bfloat16, 2>, brain), (Tensor<float16, 2>, half),
              (Tensor<Quantized<8>, 1, 2>, eight), (Tensor<Quantized<4>, 1, 2>, four),
              (Tensor<std::int8_t, 2>, bytes));
};
struct Optimizers {
  ETCH_MODULE(Optimizers, (optim::Adam<Net>, adam), (optim::SGD<Net>, sgd), (optim::Ema<Net>, ema));
};

// 0.2 saved the fixture, which is never written again. Adam has lr 0.25 and betas 0.5 and 0.75, SGD
// lr 0.25, momentum 0.5 and dampening 0.75, and the average a decay of 0.75. The lr_factor of
// `brain` is 2 in Adam and 0.5 in SGD. Each has taken one step with the gradients below, but for
// `half`, which the loss did not reach. The plateau has a patience of 1, and has seen 2 and 3.
void stored_checkpoint() {
  Net net;
  Optimizers optimizers;
  Rng rng;
  optim::ReduceLROnPlateau plateau;
  load_checkpoint(ETCH_FIXTURES "/checkpoint_0.2.safetensors", net, optimizers, rng, plateau);
  expect(concat(net.plain, cast<float>(net.brain), cast<float>(net.half), cast<float>(net.bytes)),
         {0.5, 1.5, 2.25, 3.25, 5, 6, -128, 7});
  expect(concat(cast<float>(net.eight), cast<float>(net.four)), {127, -1, -8, 3});
  auto& [adam, sgd, ema] = optimizers;
  expect(adam.skipped_steps, {0, 0, 1});
  expect(sgd.has_momentum, {1, 1, 0});
  expect(concat(adam.lr_factors, adam.weight_decay_factors), {1, 2, 1, 1, 3, 1});
  expect(concat(sgd.lr_factors, sgd.weight_decay_factors), {1, 0.5, 1, 1, 4, 1});

  const Net gradients{{1, 1}, {2, 2}, {1, 1}, {}, {}, {}};
  adam.step(net, gradients);
  sgd.step(net, gradients);
  ema.update(net);
  expect(concat(net.plain, cast<float>(net.brain), cast<float>(net.half)),
         {0.0625, 1.0625, 1.5625, 2.5625, 4.5, 5.5});
  expect(ema.average.brain, {2.5, 3.5});
  expect(plateau(3) == 4 && rng.seed.item() == 5);
}

}  // namespace

int main() {
  return run([] {
    quantised();
    shards_and_pictures();
    stored_checkpoint();
  });
}
