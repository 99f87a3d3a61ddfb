// Runs a model on a text that grows, and remembers each layer's keys and values.
#pragma once

#include <algorithm>

#include "llama/weights.hpp"

namespace llama {

inline constexpr Runtime<struct Capacity> capacity;

/// For each token of the vocabulary, its logarithmic chance of coming next, plus a constant.
using Logits = Tensor<float, vocabulary>;

/// Beside weights of fewer bits, the cache has 16.
template <class W>
using Cache = nn::KeyValueCache<std::conditional_t<std::is_same_v<W, float>, float, float16>, 1,
                                key_heads, capacity, pairs * 2>;

template <class W>
struct Embed {
  constexpr void operator()(const Table<W>& embedding, const Constants& constants,
                            const Tokens& tokens, const Scalar<std::int64_t>& past, Features& x,
                            Rotation& rotation) const {
    x = embedding(tokens);
    rotation = Rotation::of(tokens, past, constants);
  }
};

template <class W>
struct ApplyLayer {
  constexpr void operator()(const Layer<W>& layer, const Scalar<float>& eps,
                            const Rotation& rotation, Cache<W>& cache, Features& x) const {
    x = layer(x, rotation, eps,
              [&](const auto& q, const auto& k, const auto& v) { return cache.attend(q, k, v); });
  }
};

template <class W>
struct Predict {
  constexpr void operator()(const Norm& norm, const Table<W>& output, const Scalar<float>& eps,
                            const Features& x, Logits& logits) const {
    logits = flatten(linear(rms_norm(slice<1, -1>(x), norm.weight, eps), output.weight));
  }
};

/// One compiled step serves all layers, for a prompt and for each token alike.
template <class W, class Executor>
class Reader {
 public:
  Reader(Weights<W> weights, std::int64_t most_tokens, Executor executor)
      : weights_(std::move(weights)),
        most_tokens_(most_tokens),
        embed_(jit(Embed<W>{}, executor)),
        apply_layer_(jit(ApplyLayer<W>{}, executor)),
        predict_(jit(Predict<W>{}, executor)) {
    Sizes sizes = sizes_of(weights_.layers.at(0).self_attn.k_proj.weight);
    sizes.add(capacity = most_tokens);
    caches_.assign(weights_.layers.size(), zeros<Cache<W>>(sizes));
  }

  /// How many more tokens it can read.
  [[nodiscard]] std::int64_t room() const { return most_tokens_ - count_; }

  /// Takes some more tokens, at least one, and predicts the next.
  const Logits& read(std::span<const std::int64_t> tokens) {
    while (!tokens.empty()) {
      const auto part = tokens.first(std::min(tokens.size(), most_at_once));
      embed_(weights_.embedding, weights_.constants, view<Tokens>(part), count_, features_,
             rotation_);
      for (std::size_t k = 0; k < caches_.size(); ++k)
        apply_layer_(weights_.layers[k], weights_.constants.eps, rotation_, caches_[k], features_);
      count_ += std::ssize(part);
      tokens = tokens.subspan(part.size());
    }
    predict_(weights_.norm, weights_.output, weights_.constants.eps, features_, logits_);
    return logits_;
  }

  /// Forgets all but the first `count` tokens.
  void rewind(std::int64_t count) {
    if (count >= count_) return;
    count_ = count;
    for (Cache<W>& cache : caches_) cache.filled = count_;
  }

  /// The kernels of one layer, for as many tokens as were last read at once.
  Plan plan() {
    return apply_layer_.plan(weights_.layers[0], weights_.constants.eps, rotation_, caches_[0],
                             features_);
  }

 private:
  /// More would take more memory, and be no faster.
  static constexpr std::size_t most_at_once = 256;

  Weights<W> weights_;
  std::int64_t most_tokens_;
  std::int64_t count_ = 0;
  std::vector<Cache<W>> caches_;
  Features features_;
  Rotation rotation_;
  Logits logits_;
  Jit<Embed<W>, Executor> embed_;
  Jit<ApplyLayer<W>, Executor> apply_layer_;
  Jit<Predict<W>, Executor> predict_;
};

}  // namespace llama
