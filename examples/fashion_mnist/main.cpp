// Trains a small convolutional network on Fashion-MNIST. Run it with scripts/train.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

#include "common/dataset.hpp"
#include "common/device.hpp"
#include "common/progress.hpp"
#include "predictions.hpp"
#include "usage.hpp"

using namespace etch;

namespace {

using Pixels = Tensor<std::uint8_t, batch, 1, image_side, image_side>;
using Labels = Tensor<std::int64_t, batch>;

// PyTorch's nn.Sequential of the same layers loads the saved weights. It takes pixels / 255.
using Net =
    nn::Sequential<nn::Conv2d<1, 32, 3, Padding<1>>, nn::ReLU, nn::MaxPool2d<2>,
                   nn::Conv2d<32, 64, 3, Padding<1>>, nn::ReLU, nn::MaxPool2d<2>, nn::Flatten<>,
                   nn::Linear<64 * 7 * 7, 128>, nn::ReLU, nn::Linear<128, class_count>>;

constexpr std::size_t batch_size = 64;
constexpr double peak_rate = 2e-3;

constexpr auto scores(const Net& net, const Pixels& pixels) {
  return net(cast<float>(pixels) / 255);
}

constexpr auto loss = [](const Net& net, const Pixels& pixels, const Labels& labels) {
  return cross_entropy(scores(net, pixels), labels);
};

Net train(const Dataset& data, int epochs, auto executor) {
  Rng rng{0};
  auto net = nn::init<Net>(rng);
  optim::Adam<Net> adam;
  auto step = jit(
      [](Net& net, optim::Adam<Net>& adam, const Pixels& pixels, const Labels& labels) {
        auto [value, gradients] = value_and_grad(loss)(net, pixels, labels);
        adam.step(net, gradients);
        return value;
      },
      executor);

  for (int epoch = 0; epoch < epochs; ++epoch) {
    const Dataset samples = data.shuffled(epoch);
    Progress progress("epoch " + std::to_string(epoch + 1) + "/" + std::to_string(epochs),
                      samples.size());
    for (std::size_t first = 0; first < samples.size(); first += batch_size) {
      const std::size_t count = std::min(batch_size, samples.size() - first);
      const double done = (epoch + progress.fraction()) / epochs;
      adam.lr = peak_rate * (1 + std::cos(std::numbers::pi * done)) / 2;
      const Pixels pixels(samples.images(first, count));
      const Labels labels(samples.labels(first, count));
      progress.advance(count, step(net, adam, pixels, labels).item());
    }
  }
  return net;
}

std::vector<std::int64_t> classify(const Net& net, const Dataset& data, auto executor) {
  const auto best = [](const Net& net, const Pixels& pixels) {
    return argmax<1>(scores(net, pixels));
  };
  auto predict = jit(best, executor).freeze(net);
  std::vector<std::int64_t> predictions;
  for (std::size_t first = 0; first < data.size(); first += batch_size) {
    const Labels labels =
        predict(Pixels(data.images(first, std::min(batch_size, data.size() - first))));
    predictions.insert(predictions.end(), labels.values().begin(), labels.values().end());
  }
  return predictions;
}

constexpr auto run = [](const CommandLine& options, auto executor) {
  const int epochs = options.count("--epochs");
  const std::string& data = options.text("--data");
  const Dataset training = Dataset::read(data, Split::train);
  const Dataset test = Dataset::read(data, Split::test);
  const std::string& out = options.output_folder("--out");

  const Net net = train(training, epochs, executor);
  const std::string weights = out + "/cnn.safetensors";
  save(weights, net);
  std::printf("saved the weights to %s\n", weights.c_str());

  const std::vector<std::int64_t> predictions = classify(net, test, executor);
  const std::string picture = out + "/predictions.png";
  write_predictions(picture, test, predictions, data == fashion_mnist_folder);
  std::printf("drew sample predictions in %s\n", picture.c_str());
  std::printf("test accuracy %.4f\n", test.accuracy(predictions));
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine defaults{
      {{"--epochs", "3"}, {"--data", fashion_mnist_folder}, {"--out", "out"}}};
  return Example{"train", usage, defaults, on_device(run)}.main(argc, argv);
}
