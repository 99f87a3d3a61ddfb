#include "llama/checkpoint.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "text/config.hpp"

namespace llama {
namespace {

constexpr std::size_t largest_size = 1 << 24;

std::int64_t size_of(const text::Config& config, const char* key, std::int64_t fallback = 0) {
  const std::size_t size =
      fallback > 0 ? config.size(key, static_cast<std::size_t>(fallback)) : config.size(key);
  if (size == 0 || size > largest_size) config.fail(key, "must be from 1 to 2^24");
  return static_cast<std::int64_t>(size);
}

void check_architecture(const text::Config& config) {
  if (const std::string type = config.string("model_type"); type != "llama" && type != "mistral")
    config.fail("model_type", "is \"" + type + "\", another architecture than Llama's");
  if (config.string("hidden_act", "silu") != "silu") config.fail("hidden_act", "must be \"silu\"");
  for (const char* key : {"attention_bias", "mlp_bias", "rope_interleaved"}) {
    if (config.flag(key, false)) config.fail(key, "is true, which this model does not support");
  }
  if (config.has("quantization_config"))
    config.fail("quantization_config", "is not supported; use the model's unquantised weights");
}

/// What a model that was stretched to longer texts divides a frequency by.
double slowing_of(const text::Config& rope, double frequency) {
  const std::string type = rope.string("rope_type", rope.string("type", "default"));
  if (type == "default") return 1;
  if (type == "linear") return rope.number("factor");
  if (type != "llama3")
    rope.fail("rope_type", "is \"" + type + "\", and not default, linear or llama3");
  // Pairs that turn few times within the first length are slowed fully, and fast ones not at all.
  const double turns =
      rope.number("original_max_position_embeddings") * frequency / (2 * std::numbers::pi);
  const double low = rope.number("low_freq_factor");
  const double kept = std::clamp((turns - low) / (rope.number("high_freq_factor") - low), 0.0, 1.0);
  return 1 / (kept + (1 - kept) / rope.number("factor"));
}

std::vector<float> frequencies_of(const text::Config& config, std::int64_t head_size) {
  if (head_size % 2 != 0) config.fail("head_dim", "must be even");
  const std::string rope = config.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
  if (config.number("partial_rotary_factor", config.number(rope + ".partial_rotary_factor", 1)) !=
      1)
    config.fail("partial_rotary_factor", "must be 1");
  const auto base =
      static_cast<float>(config.number(rope + ".rope_theta", config.number("rope_theta", 10000)));
  std::vector<float> frequencies;
  for (std::int64_t k = 0; k < head_size; k += 2) {
    const float own = 1 / std::pow(base, static_cast<float>(k) / static_cast<float>(head_size));
    frequencies.push_back(
        config.has(rope) ? static_cast<float>(own / slowing_of(config.at(rope), own)) : own);
  }
  return frequencies;
}

std::string weights_in(const std::filesystem::path& folder) {
  for (const char* name : {"model.safetensors", "model.safetensors.index.json"}) {
    if (exists(folder / name)) return folder / name;
  }
  throw std::runtime_error('"' + folder.string() +
                           "\" has neither model.safetensors nor model.safetensors.index.json");
}

}  // namespace

Checkpoint Checkpoint::in(const std::string& folder) {
  const text::Config config(std::filesystem::path(folder) / "config.json");
  check_architecture(config);
  const std::int64_t hidden = size_of(config, "hidden_size");
  const std::int64_t heads = size_of(config, "num_attention_heads");
  const std::int64_t key_heads = size_of(config, "num_key_value_heads", heads);
  if (heads % key_heads != 0) config.fail("num_key_value_heads", "must divide num_attention_heads");
  const std::int64_t context = size_of(config, "max_position_embeddings", 2048);
  return {.weights = weights_in(folder),
          .layers = size_of(config, "num_hidden_layers"),
          .vocabulary = size_of(config, "vocab_size"),
          .hidden = hidden,
          .inner = size_of(config, "intermediate_size"),
          .heads = heads,
          .key_heads = key_heads,
          // Within its window, such a model attends to all earlier tokens.
          .context = std::min(context, size_of(config, "sliding_window", context)),
          .tied = config.flag("tie_word_embeddings", false),
          .eps = static_cast<float>(config.number("rms_norm_eps", 1e-6)),
          .frequencies = frequencies_of(config, size_of(config, "head_dim", hidden / heads))};
}

}  // namespace llama
