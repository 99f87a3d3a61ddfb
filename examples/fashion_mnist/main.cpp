// Trains a small convolutional network on Fashion-MNIST. Run it with scripts/train.
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <numbers>
#include <optional>
#include <vector>

#include "common/dataset.hpp"
#include "common/device.hpp"
#include "common/progress.hpp"
#include "predictions.hpp"
#include "ranks.hpp"
#include "usage.hpp"

using namespace etch;

namespace {

// PyTorch's nn.Sequential of the same layers loads the saved weights. It takes pixels / 255.
using Net =
    nn::Sequential<nn::Conv2d<1, 32, 3, Padding<1>>, nn::ReLU, nn::MaxPool2d<2>,
                   nn::Conv2d<32, 64, 3, Padding<1>>, nn::ReLU, nn::MaxPool2d<2>, nn::Flatten<>,
                   nn::Linear<64 * 7 * 7, 128>, nn::ReLU, nn::Linear<128, class_count>>;

constexpr std::int64_t batch_size = 64;
constexpr double peak_rate = 2e-3;
constexpr std::int64_t steps_between_saves = 200;

constexpr auto scores(const Net& net, const Pixels& pixels) {
  return net(cast<float>(pixels) / 255);
}

constexpr auto train_step = [](Net& net, optim::Adam<Net>& adam, const Pixels& pixels,
                               const Labels& labels) {
  auto [loss, gradients] =
      value_and_grad([&](const Net& at) { return cross_entropy(scores(at, pixels), labels); })(net);
  all_reduce_mean(std::tie(loss, gradients));
  adam.step(net, gradients);
  return loss;
};

/// How far a run has come, and on which data.
struct Position {
  ETCH_MODULE(Position, (Scalar<std::int64_t>, steps), (Scalar<std::int64_t>, fingerprint));
};

struct Run {
  ETCH_MODULE(Run, (Net, net), (optim::Adam<Net>, adam), (Rng, rng), (Position, position));
};

Run first_state(const Dataset& data, const std::string& checkpoint, bool resumes) {
  Rng rng{0};
  std::uint64_t hash = 0;
  for (const std::uint8_t pixel : data.images.values()) hash = hash * 1000003 + pixel;
  for (const std::int64_t label : data.labels.values())
    hash = hash * 1000003 + static_cast<std::uint64_t>(label);
  const auto fingerprint = static_cast<std::int64_t>(hash);
  Run run{nn::init<Net>(rng), {}, rng, {0, fingerprint}};
  if (!resumes) return run;
  if (access(checkpoint.c_str(), F_OK) != 0) {
    std::fprintf(stderr, "there is no %s yet, so training starts from the beginning\n",
                 checkpoint.c_str());
    return run;
  }
  load_checkpoint(checkpoint, run.net, run.adam, run.rng, run.position);
  if (run.position.fingerprint.item() != fingerprint) {
    throw std::runtime_error("\"" + checkpoint +
                             "\" is of a run on other data; give the same --data");
  }
  std::fprintf(stderr, "resuming after step %s\n",
               std::to_string(run.position.steps.item()).c_str());
  return run;
}

void train(Run& run, const Dataset& data, int epochs, const std::string& checkpoint,
           const World& world, auto executor) {
  auto step = jit(train_step, executor);
  const std::int64_t per_epoch = data::Batches(batch_size, data.labels).size();
  for (std::int64_t done = run.position.steps.item(); done < epochs * per_epoch;) {
    Rng rng = run.rng;  // the run's own moves on only with the epoch, so that a resumed one
                        // shuffles alike
    const data::Batches batches(batch_size, rng, data.images, data.labels);
    std::optional<Progress> progress;
    if (world.rank() == 0) {
      progress.emplace(
          "epoch " + std::to_string(done / per_epoch + 1) + "/" + std::to_string(epochs),
          data.size() - done % per_epoch * batch_size);
    }
    for (std::int64_t k = done % per_epoch; k < per_epoch; ++k) {
      const double share = static_cast<double>(done) / static_cast<double>(epochs * per_epoch);
      run.adam.lr = peak_rate * (1 + std::cos(std::numbers::pi * share)) / 2;
      const auto [pixels, labels] = batches[k];
      const float loss = step(run.net, run.adam, world.shard(pixels), world.shard(labels)).item();
      run.position.steps = ++done;
      if (k + 1 == per_epoch) run.rng = rng;
      if (!progress) continue;
      progress->advance(labels.values().size(), loss);
      if (k + 1 == per_epoch || done % steps_between_saves == 0) {
        save_checkpoint(checkpoint, run.net, run.adam, run.rng, run.position);
      }
    }
  }
}

Labels classify(const Net& net, const Pixels& images, auto executor) {
  const auto best = [](const Net& net, const Pixels& pixels) {
    return argmax<1>(scores(net, pixels));
  };
  auto predict = jit(best, executor).freeze(net);
  std::vector<std::int64_t> predictions;
  for (const auto [pixels] : data::Batches(batch_size, images)) {
    const Labels labels = predict(pixels);
    predictions.insert(predictions.end(), labels.values().begin(), labels.values().end());
  }
  return Labels(predictions);
}

constexpr auto run = [](const CommandLine& options, auto chosen) {
  const World world;
  if (!options.text("--ranks").empty() && options.count("--ranks") != world.size()) {
    throw std::runtime_error("--ranks needs scripts/train, which starts the processes");
  }
  const auto executor = for_process(chosen, world.local_rank());
  const bool leads = world.rank() == 0;
  const int epochs = options.count("--epochs");
  const std::string& data = options.text("--data");
  const Dataset training = Dataset::read(data, Split::train);
  const Dataset test = leads ? Dataset::read(data, Split::test) : Dataset{};
  const std::string out = leads ? options.output_folder("--out") : "";
  const std::string checkpoint = out + "/checkpoint.safetensors";

  Run state = leads ? first_state(training, checkpoint, options.has("--resume")) : Run{};
  world.broadcast(state);
  train(state, training, epochs, checkpoint, world, executor);
  if (!leads) return;

  const std::string weights = out + "/cnn.safetensors";
  save(weights, state.net);
  std::printf("saved the weights to %s\n", weights.c_str());
  const Labels predictions = classify(state.net, test.images, executor);
  const std::string picture = out + "/predictions.png";
  write_predictions(picture, test, predictions.values(), data == fashion_mnist_folder);
  std::printf("drew sample predictions in %s\n", picture.c_str());
  std::printf("test accuracy %.4f\n", mean(cast<double>(predictions == test.labels)).item());
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine defaults{{{"--epochs", "3"},
                              {"--data", fashion_mnist_folder},
                              {"--out", "out"},
                              {"--resume", CommandLine::absent},
                              {"--ranks", ""}}};
  return Example{"train", usage, defaults, on_device(run)}.main(argc, argv);
}
