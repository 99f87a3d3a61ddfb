// A model with as many layers as its checkpoint has.
#pragma once

#include "llama/checkpoint.hpp"
#include "llama/model.hpp"

namespace llama {

inline Sizes sizes_in(const Checkpoint& checkpoint) {
  return {vocabulary = checkpoint.vocabulary, hidden = checkpoint.hidden,
          inner = checkpoint.inner,           heads = checkpoint.heads,
          key_heads = checkpoint.key_heads,   pairs = std::ssize(checkpoint.frequencies)};
}

inline Constants constants_in(const Checkpoint& checkpoint) {
  return {checkpoint.eps, Tensor<float, pairs>(checkpoint.frequencies)};
}

/// Loads the tensors below `prefix`, rounding or quantising them as `Part` asks.
template <class Part>
Part load_part(const Checkpoint& checkpoint, const std::string& prefix) {
  auto part = zeros<Part>(sizes_in(checkpoint));
  // Old checkpoints hold the frequencies, which follow from config.json.
  const auto skip_frequencies = [](const std::string& key) {
    return key.ends_with("inv_freq") ? "" : key;
  };
  load(checkpoint.weights, part, {.prefix = prefix, .rename = skip_frequencies});
  return part;
}

template <class W>
struct Weights {
  Constants constants;
  Table<W> embedding;
  std::vector<Layer<W>> layers;
  Norm norm;
  Table<W> output;  // if it is the embedding, the two share their memory

  static Weights of(const Checkpoint& checkpoint) {
    Weights weights;
    weights.constants = constants_in(checkpoint);
    weights.embedding = load_part<Table<W>>(checkpoint, "model.embed_tokens.");
    for (std::int64_t k = 0; k < checkpoint.layers; ++k)
      weights.layers.push_back(
          load_part<Layer<W>>(checkpoint, "model.layers." + std::to_string(k) + "."));
    // Otherwise a wrong config.json would silently drop the last layers.
    Norm unused;
    const std::string next =
        "model.layers." + std::to_string(checkpoint.layers) + ".input_layernorm.";
    if (load(checkpoint.weights, unused, {.prefix = next, .partial = true}).missing.empty())
      throw Error('"' + checkpoint.weights + "\" has more layers than config.json says");
    weights.norm = load_part<Norm>(checkpoint, "model.norm.");
    weights.output =
        checkpoint.tied ? weights.embedding : load_part<Table<W>>(checkpoint, "lm_head.");
    return weights;
  }
};

/// Calls `f` with a value of the type that `name` stands for.
template <class F>
void with_weight_type(const std::string& name, const F& f) {
  if (name == "f32") return f(float{});
  if (name == "bf16") return f(bfloat16{});
  if (name == "q8") return f(Quantized<8>{});
  if (name == "q4") return f(Quantized<4>{});
  throw Error("--weights is f32, bf16, q8 or q4, not \"" + name + '"');
}

}  // namespace llama
