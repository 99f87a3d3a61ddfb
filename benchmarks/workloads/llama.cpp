// SmolLM2-135M with random weights, as scripts/chat runs it. Its "samples" are the layers.
#include <cmath>
#include <numeric>

#include "llama/reader.hpp"
#include "workload.hpp"

using namespace etch;

namespace {

constexpr std::int64_t prompt_tokens = 128;
constexpr std::int64_t later_tokens = 48;

template <class W>
llama::Weights<W> random_weights(std::int64_t layers) {
  llama::Checkpoint sizes{"", layers, 49152, 576, 1536, 9, 3, 512, true, 1e-5F, {}};
  for (int pair = 0; pair < 32; ++pair)
    sizes.frequencies.push_back(std::pow(1e5F, static_cast<float>(-pair) / 32));
  Rng rng{0};
  const auto random = [&]<class Part>(Part& part) {
    part = nn::init<Part>(rng, llama::sizes_in(sizes));
  };
  llama::Weights<W> weights{llama::constants_in(sizes),
                            {},
                            std::vector<llama::Layer<W>>(static_cast<std::size_t>(layers)),
                            {},
                            {}};
  random(weights.embedding);
  std::ranges::for_each(weights.layers, random);
  random(weights.norm);
  weights.output = weights.embedding;
  return weights;
}

/// A step reads the whole prompt, or else one of the tokens after it, which it takes in turn.
template <class W, bool Decodes>
constexpr auto reading = []<class Executor>(Executor executor, std::int64_t layers) {
  struct State {
    llama::Reader<W, Executor> reader;
    std::vector<std::int64_t> tokens = std::vector<std::int64_t>(prompt_tokens);
    std::int64_t steps = 0;
    const llama::Logits* logits = nullptr;
  };
  const std::shared_ptr<State> state(new State{{random_weights<W>(layers), 512, executor}});
  std::iota(state->tokens.begin(), state->tokens.end(), 1000);
  state->reader.read(state->tokens);
  const auto run = [state] {
    state->reader.rewind(Decodes ? prompt_tokens + state->steps++ % later_tokens : 0);
    state->logits =
        &state->reader.read(std::span(state->tokens).first(Decodes ? 1 : prompt_tokens));
  };
  if (Decodes) run();
  return Step{run,
              [state] {
                return std::vector<double>(state->logits->values().begin(),
                                           state->logits->values().end());
              },
              [state] { return state->reader.plan(); }};
};

template <class W>
bool add_both(const std::string& weights) {
  const double tolerance = std::is_same_v<W, float> ? 1e-4 : rounding_tolerance;
  return add_workload("decode_" + weights, 30, reading<W, true>, tolerance) &&
         add_workload("prompt_" + weights, 30, reading<W, false>, tolerance);
}

const bool added = add_both<float>("f32") && add_both<bfloat16>("16") &&
                   add_both<Quantized<8>>("q8") && add_both<Quantized<4>>("q4");

}  // namespace
