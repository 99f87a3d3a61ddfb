// A DCGAN with a gradient penalty (Gulrajani and others, 2017) learns to draw clothes. The critic's
// loss holds a gradient, so training it takes second derivatives.
#include <cstdio>

#include "common/canvas.hpp"
#include "common/device.hpp"
#include "common/progress.hpp"

using namespace etch;

namespace {

constexpr const char* usage =
    R"(usage: dcgan [--steps N] [--data DIR] [--out DIR] [--device cpu|cuda]

Trains for N steps (default 1500) on a folder of IDX files (default: Fashion-MNIST), and draws new
images in DIR/samples.png (default out).
)";

using Images = Tensor<float, batch, 1, image_side, image_side>;
using Noise = Tensor<float, batch, 64>;

using Generator = nn::Sequential<
    nn::Linear<64, 64 * 7 * 7, NoBias>, nn::Unflatten<1, 64, 7, 7>, nn::BatchNorm2d<64>, nn::ReLU,
    nn::ConvTranspose2d<64, 32, 4, Stride<2>, Padding<1>, NoBias>, nn::BatchNorm2d<32>, nn::ReLU,
    nn::ConvTranspose2d<32, 1, 4, Stride<2>, Padding<1>>, nn::Tanh>;

using Critic = nn::Sequential<nn::Conv2d<1, 32, 4, Stride<2>, Padding<1>>, nn::LeakyReLU<0.2>,
                              nn::Conv2d<32, 64, 4, Stride<2>, Padding<1>>, nn::LeakyReLU<0.2>,
                              nn::Flatten<>, nn::Linear<64 * 7 * 7, 1>>;

struct Game {
  ETCH_MODULE(Game, (Generator, generator), (Critic, critic), (optim::Adam<Generator>, generator_adam),
              (optim::Adam<Critic>, critic_adam), (Rng, rng));
};

/// Gives the critic's estimate of the distance between real and generated images.
constexpr auto train_critic = [](Game& game, const Pixels& pixels) {
  const Images real = cast<float>(pixels) / 127.5 - 1;
  const Images fake = game.generator(normal<Noise>(game.rng, sizes_of(real)), nn::training);
  const Tensor share = uniform<Tensor<float, batch, 1, 1, 1>>(game.rng, sizes_of(real));
  const Images between = real + share * (fake - real);

  const auto loss = [&](const Critic& critic) {
    const Images slope = grad([&](const Images& x) { return sum(critic(x)); })(between);
    const Tensor steepness = sqrt(sum<1, 2, 3>(square(slope)) + 1e-12);
    const Tensor distance = mean(critic(real)) - mean(critic(fake));
    return std::pair{10 * mean(square(steepness - 1)) - distance, distance};
  };
  auto [values, gradients] = value_and_grad(loss)(game.critic);
  game.critic_adam.step(game.critic, gradients);
  return values.second;
};

constexpr auto train_generator = [](Game& game) {
  const Noise noise = normal<Noise>(game.rng, {batch = 64});
  const auto loss = [&](Generator& generator) {
    return -mean(game.critic(generator(noise, nn::training)));
  };
  game.generator_adam.step(game.generator, grad(loss)(game.generator));
};

constexpr auto generate = [](const Generator& generator, const Noise& noise) {
  return cast<std::uint8_t>(generator(noise, nn::inference) * 127.5 + 128);
};

constexpr auto run = [](const CommandLine& options, auto executor) {
  const int steps = options.count("--steps");
  const Dataset data = Dataset::read(options.text("--data"), Split::train);
  const std::string picture = options.output_folder("--out") + "/samples.png";

  Rng rng{0};
  const optim::AdamOptions settings{.lr = 1e-3, .betas = {0.5, 0.9}};
  Game game{nn::init<Generator>(rng), nn::init<Critic>(rng), optim::Adam<Generator>(settings),
            optim::Adam<Critic>(settings), rng};
  auto critic_step = jit(train_critic, executor);
  auto generator_step = jit(train_generator, executor);
  Progress progress("steps", steps);
  float distance = 0;
  for (int k = 0; k < steps; ++k) {
    for (int round = 0; round < 3; ++round) {
      distance = critic_step(game, data.draw_images(64, 3 * k + round)).item();
    }
    generator_step(game);
    progress.advance(1, distance);
  }

  const Pixels samples =
      jit(generate, executor)(game.generator, normal<Noise>(game.rng, {batch = 48}));
  write_grid(picture, samples.values(), 12);
  std::printf("drew %s\ndistance %.3f\n", picture.c_str(), distance);
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine defaults{
      {{"--steps", "1500"}, {"--data", fashion_mnist_folder}, {"--out", "out"}}};
  return Example{"dcgan", usage, defaults, on_device(run)}.main(argc, argv);
}
