// A causal model learns a distortion effect, and then applies it as an audio callback would: block
// by block, in the caller's buffer, with no allocation and no lock.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "common/device.hpp"
#include "common/progress.hpp"
#include "model.hpp"

using namespace audio;

namespace {

constexpr const char* usage = R"(usage: streaming_audio [--steps N] [--device cpu|cuda]

Trains for N steps (default 1000), then streams one signal on the host, in blocks of
several lengths.
)";

constexpr std::size_t longest_block = 2048;

/// Two tones that glide.
std::vector<float> tones(std::size_t count, double start) {
  std::vector<float> samples(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double t = start + static_cast<double>(i);
    samples[i] = static_cast<float>(0.5 * std::sin(0.05 * t + 40 * std::sin(t / 900)) +
                                    0.3 * std::sin(0.31 * t + 90 * std::sin(t / 1700)));
  }
  return samples;
}

/// Clips softly, and then smooths.
std::vector<float> distort(std::vector<float> samples) {
  float level = 0;
  for (float& sample : samples) sample = level += 0.3F * (std::tanh(4 * sample) - level);
  return samples;
}

Model train(int steps, auto executor) {
  Rng rng{0};
  auto model = nn::init<Model>(rng);
  optim::Adam<Model> adam;
  auto step = jit(
      [](Model& model, optim::Adam<Model>& adam, const Signal<1>& dry, const Signal<1>& wet) {
        // The loss works on a copy, so the history of `model` stays silent, as before each signal.
        const auto loss = [&](const Model& at) { return mse_loss(Model(at)(dry), wet); };
        auto [value, gradients] = value_and_grad(loss)(model);
        adam.step(model, gradients);
        return value;
      },
      executor);
  Progress progress("steps", steps);
  for (int k = 0; k < steps; ++k) {
    const std::vector<float> dry = tones(longest_block, 977.0 * (k + 20));
    const std::vector<float> wet = distort(dry);
    adam.lr = 1e-2 * (1 - progress.fraction());
    progress.advance(1, step(model, adam, view<Signal<1>>(dry), view<Signal<1>>(wet)).item());
  }
  return model;
}

/// Cuts the signal into blocks of these lengths, in turn.
std::vector<float> stream(const Model& model, std::vector<float> samples,
                          const std::vector<std::size_t>& lengths) {
  auto callback = jit(process, Host{.threads = 1}).freeze(model);
  callback.prepare(view<Signal<1>>(samples, {length = longest_block}));
  for (std::size_t first = 0, k = 0; first < samples.size(); ++k) {
    const std::size_t count = std::min(lengths[k % lengths.size()], samples.size() - first);
    callback(view<Signal<1>>(std::span(samples).subspan(first, count)));
    first += count;
  }
  return samples;
}

constexpr auto run = [](const CommandLine& options, auto executor) {
  const Model model = train(options.count("--steps"), executor);
  const std::vector<float> dry = tones(16000, 0);
  const std::vector<float> wet = stream(model, dry, {longest_block});
  const float error = mse_loss(Signal<1>(wet), Signal<1>(distort(dry))).item();
  std::printf("root mean square error %.4f\n", std::sqrt(error));
  if (stream(model, dry, {1}) != wet || stream(model, dry, {64, 0, 7, 1999, 300, 2}) != wet) {
    throw Error("the samples depend on how the signal is cut");
  }
  std::puts("every way of cutting the signal gave the same samples");
};

}  // namespace

int main(int argc, char** argv) {
  return Example{"streaming_audio", usage, {{{"--steps", "1000"}}}, on_device(run)}.main(argc,
                                                                                         argv);
}
