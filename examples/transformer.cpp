// A transformer learns a text file byte by byte, and continues a prompt.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <random>
#include <sstream>

#include "common/device.hpp"
#include "common/progress.hpp"

using namespace etch;

namespace {

constexpr const char* usage =
    R"(usage: transformer --text FILE [--prompt TEXT] [--steps N] [--bytes N] [--device cpu|cuda]

Trains on the file for some steps (default 1000), and prints the prompt (default "The ") with some
more bytes (default 200), each the most likely one.
)";

constexpr int vocabulary = 256;
constexpr int context = 64;
constexpr int features = 64;

using Tokens = Tensor<std::int64_t, batch, length>;
using Hidden = Tensor<float, batch, length, features>;

struct Block {
  using Mlp = nn::Sequential<nn::LayerNorm<features>, nn::Linear<features, 4 * features>,
                             nn::GELU<>, nn::Linear<4 * features, features>, nn::Dropout<0.1>>;
  ETCH_MODULE(Block, (nn::LayerNorm<features>, norm), (nn::MultiheadAttention<features, 4, IsCausal>, attention), (Mlp, mlp));

  constexpr Hidden operator()(const Hidden& x, auto mode) const {
    const Hidden mixed = x + dropout(attention(norm(x)), 0.1, mode);
    return mixed + mlp(mixed, mode);
  }
};

struct Transformer {
  ETCH_MODULE(Transformer, (nn::Embedding<vocabulary, features>, tokens), (nn::Embedding<context, features>, positions),
              (std::array<Block, 2>, blocks), (nn::LayerNorm<features>, norm));

  void init(Rng& /*rng*/) {
    tokens.weight *= 0.1;
    positions.weight *= 0.1;
  }

  /// The scores of the byte that follows each one. The output layer is the embedding again.
  constexpr auto operator()(const Tokens& text, auto mode) const {
    Hidden h = tokens(text) + positions(arange<Tensor<std::int64_t, length>>(sizes_of(text)));
    for (const Block& block : blocks) h = block(h, mode);
    return linear(norm(h), tokens.weight);
  }
};

using Optimizer = optim::AdamW<Transformer>;

/// Each row is one byte longer than the network's input.
constexpr auto train = [](Transformer& net, Optimizer& adam, Rng& rng,
                          const Tensor<std::int64_t, batch, length + 1>& rows) {
  const auto loss = [&](const Transformer& at) {
    const Tensor scores = at(slice<1, 0, -1>(rows), nn::training(rng));
    return cross_entropy(flatten<0, 1>(scores), flatten(slice<1, 1>(rows)));
  };
  auto [value, gradients] = value_and_grad(loss)(net);
  optim::clip_grad_norm(gradients, 1.0);
  adam.step(net, gradients);
  return value;
};

constexpr auto next_byte = [](const Transformer& net, const Tokens& text) {
  return argmax<-1>(slice<1, -1>(net(text, nn::inference)));
};

/// Without a byte-order mark, and with \n for \r\n.
std::string read_text(const std::string& path) {
  if (path.empty()) throw Error("--text needs a file; see --help");
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  std::string text = content.str();
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::erase(text, '\r');
  if (text.size() < 2) throw Error('"' + path + "\": it cannot be read, or has under two bytes");
  return text;
}

void append(std::vector<std::int64_t>& tokens, std::string_view text) {
  for (const char byte : text) tokens.push_back(static_cast<unsigned char>(byte));
}

constexpr auto run = [](const CommandLine& options, auto executor) {
  const int steps = options.count("--steps");
  const int bytes = options.count("--bytes");
  const std::string text = read_text(options.text("--text"));
  const std::size_t span = std::min<std::size_t>(context, text.size() - 1);

  Rng rng{0};
  auto net = nn::init<Transformer>(rng);
  Optimizer adam;
  auto step = jit(train, executor);
  std::mt19937_64 engine;
  Progress progress("steps", steps);
  for (int k = 0; k < steps; ++k) {
    std::vector<std::int64_t> rows;
    for (int row = 0; row < 16; ++row)
      append(rows, text.substr(engine() % (text.size() - span), span + 1));
    adam.lr = 6e-3 * std::min(1 - progress.fraction(), (k + 1) / 20.0);
    const Sizes sizes{batch = 16, length = static_cast<std::int64_t>(span)};
    progress.advance(
        1, step(net, adam, rng, view<Tensor<std::int64_t, batch, length + 1>>(rows, sizes)).item());
  }

  auto predict = jit(next_byte, executor).freeze(net);
  std::string story = options.text("--prompt");
  for (int k = 0; k < bytes; ++k) {
    std::vector<std::int64_t> recent;
    append(recent, story.substr(story.size() - std::min(story.size(), span)));
    const Tensor next = predict(view<Tokens>(recent, {batch = 1, length = std::ssize(recent)}));
    story += static_cast<char>(next(0, 0));
  }
  std::fwrite(story.data(), 1, story.size(), stdout);
  std::puts("");
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine defaults{
      {{"--text", ""}, {"--prompt", "The "}, {"--steps", "1000"}, {"--bytes", "200"}}};
  return Example{"transformer", usage, defaults, on_device(run)}.main(argc, argv);
}
