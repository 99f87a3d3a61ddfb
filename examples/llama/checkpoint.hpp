// What a Hugging Face folder says about a Llama-style model.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace llama {

struct Checkpoint {
  /// model.safetensors, or the index of its shards.
  std::string weights;
  std::int64_t layers = 0;
  std::int64_t vocabulary = 0;
  std::int64_t hidden = 0;
  std::int64_t inner = 0;
  std::int64_t heads = 0;
  std::int64_t key_heads = 0;
  /// The most tokens that the model was trained on at once.
  std::int64_t context = 0;
  /// Whether the output layer is the embedding.
  bool tied = false;
  float eps = 0;
  /// The angle by which each pair of a head's features turns from one token to the next.
  std::vector<float> frequencies;

  /// Reads config.json. Throws for another architecture, or if a file is missing.
  static Checkpoint in(const std::string& folder);
};

}  // namespace llama
