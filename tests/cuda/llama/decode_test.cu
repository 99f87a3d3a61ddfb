// The examples' Llama on the device: as one step, and as the examples run it, layer by layer.
#include <etch/cuda.cuh>

#include "cuda/counter.hpp"
#include "llama/reader.hpp"
#include "support/tensors.hpp"

namespace test {
namespace {

using namespace llama;
using Text = std::vector<std::int64_t>;

constexpr std::size_t layer_count = 2;
constexpr int token_count = 12;
const Text prompt{7, 21, 3, 40};

template <class W>
Weights<W> small_llama() {
  return Weights<W>::of(Checkpoint::in(ETCH_FIXTURES "/llama"));
}

template <class W>
struct Whole {
  using Layers = std::array<Layer<W>, layer_count>;
  ETCH_MODULE(Whole, (Constants, constants), (Table<W>, embedding), (Layers, layers), (Norm, norm), (Table<W>, output));
};

template <class W>
using Caches = std::array<Cache<W>, layer_count>;

template <class W>
struct ReadToken {
  constexpr Logits operator()(const Whole<W>& model, Caches<W>& caches, const Tokens& token,
                              const Scalar<std::int64_t>& past) const {
    const Scalar<float>& eps = model.constants.eps;
    const Rotation rotation = Rotation::of(token, past, model.constants);
    Features x = model.embedding(token);
    for (std::size_t k = 0; k < layer_count; ++k)
      ApplyLayer<W>{}(model.layers[k], eps, rotation, caches[k], x);
    return flatten(linear(rms_norm(slice<1, -1>(x), model.norm.weight, eps), model.output.weight));
  }
};

/// Follows the prompt with the likeliest tokens. `read` takes one token, and gives the logits.
Text greedy(const auto& read) {
  Text text = prompt;
  for (std::size_t k = 0; k < token_count; ++k) {
    const auto logits = read(std::span(text).subspan(k, 1)).values();
    if (k + 1 == text.size()) text.push_back(std::ranges::max_element(logits) - logits.begin());
  }
  return text;
}

template <class W>
Text hosts_text() {
  Reader reader(small_llama<W>(), token_count, Host{});
  return greedy([&](auto token) -> const Logits& { return reader.read(token); });
}

TEMPLATE_TEST_CASE("a Llama decodes the host's tokens from one graph", "", float, Quantized<4>) {
  const auto [constants, embedding, layers, norm, output] = small_llama<TestType>();
  REQUIRE(layers.size() == layer_count);
  const Whole<TestType> model{constants, embedding, {layers[0], layers[1]}, norm, output};
  Sizes sizes = sizes_of(layers[0].self_attn.k_proj.weight);
  sizes.add(capacity = token_count);
  auto caches = zeros<Caches<TestType>>(sizes);
  auto step = jit(ReadToken<TestType>{}, Cuda{});
  std::int64_t past = 0;
  Logits logits;
  Text text;
  const Calls calls = count_calls([&] {
    text = greedy([&](std::span<const std::int64_t> token) -> const Logits& {
      return logits = step(model, caches, view<Tokens>(token), past++);
    });
  });
  CHECK(text == hosts_text<TestType>());
  CHECK(calls.captures == 1);
  CHECK(calls.graph_launches == token_count - 1);
}

TEST_CASE("a Llama whose layers share a step replays graphs, and copies no weights") {
  Reader reader(small_llama<bfloat16>(), 2 * token_count, Cuda{});
  const auto read = [&](auto token) -> const Logits& { return reader.read(token); };
  CHECK(greedy(read) == hosts_text<bfloat16>());
  const Calls calls = count_calls([&] { reader.read(std::span(prompt).first(1)); });
  CHECK(calls.captures == 0);
  CHECK(calls.graph_launches == layer_count + 2);
  CHECK(calls.copied_bytes == 2 * sizeof(std::int64_t));  // the token and its position
}

}  // namespace
}  // namespace test
