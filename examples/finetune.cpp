// Trains the chat model further on a text file. Its activations have 16 bits, and each layer
// computes its own again in the backward pass.
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "common/device.hpp"
#include "common/progress.hpp"
#include "llama/weights.hpp"
#include "text/tokenizer.hpp"

using namespace etch;

namespace {

constexpr const char* usage = R"(usage: scripts/finetune [MODEL] --text FILE [OPTION...]

Trains a model on a text, and writes a folder that scripts/chat takes. MODEL is a folder, or a name on
Hugging Face. By default it is HuggingFaceTB/SmolLM2-135M-Instruct.

  --out DIR    where to write it (default finetuned)
  --steps N    how many steps to take (default 50)
  --tokens N   how many tokens each step learns from (default 256)
  --rate R     the largest learning rate (default 0.0001)
  --device D   cpu (the default) or cuda
)";

/// One step holds the whole model, so this is fixed. The other sizes come from config.json.
constexpr std::int64_t layer_count = 30;

struct Model {
  using Layers = std::array<llama::Layer<float>, layer_count>;
  ETCH_MODULE(Model, (llama::Table<float>, embed_tokens), (Layers, layers), (llama::Norm, norm));
};

/// A file has all its keys below this name.
struct Saved {
  ETCH_MODULE(Saved, (Model, model));
};

using Optimizer = optim::AdamW<Model>;

/// Each of the `targets` follows the token in its place.
constexpr auto loss_of = [](const Model& model, const llama::Constants& constants,
                            const llama::Tokens& tokens, const llama::Tokens& targets) {
  const auto rotation = llama::Rotation::of(tokens, 0, constants);
  const auto attend = [](const auto& q, const auto& k, const auto& v) {
    return scaled_dot_product_attention<IsCausal>(q, k, v);
  };
  llama::Features x = model.embed_tokens(tokens);
  for (const auto& layer : model.layers)
    x = checkpoint(
        [&](const llama::Features& h) { return layer(h, rotation, constants.eps, attend); })(x);
  const Tensor logits =
      linear(rms_norm(x, model.norm.weight, constants.eps), model.embed_tokens.weight);
  return cross_entropy(flatten<0, 1>(logits), flatten(targets));
};

constexpr auto train = [](Model& model, Optimizer& adam, const llama::Constants& constants,
                          const llama::Tokens& tokens, const llama::Tokens& targets) {
  auto [loss, gradients] = value_and_grad(autocast<bfloat16>(
      [&](const Model& at) { return loss_of(at, constants, tokens, targets); }))(model);
  optim::clip_grad_norm(gradients, 1.0);
  adam.step(model, gradients);
  return loss;
};

std::vector<std::int64_t> read_tokens(const std::string& path, const text::Tokenizer& tokenizer) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  std::string text = content.str();
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::erase(text, '\r');
  std::vector<std::int64_t> tokens = tokenizer.encode(text);
  if (tokens.size() < 2) throw Error('"' + path + "\": it cannot be read, or has under two tokens");
  return tokens;
}

/// Writes the weights, and beside them the files that describe the model.
void save_folder(const Model& model, const std::filesystem::path& from,
                 const std::filesystem::path& to) {
  save(to / "model.safetensors", Saved{model});
  for (const char* name : {"config.json", "generation_config.json", "tokenizer.json",
                           "tokenizer_config.json", "chat_template.jinja"}) {
    if (exists(from / name))
      copy_file(from / name, to / name, std::filesystem::copy_options::overwrite_existing);
  }
}

constexpr auto run = [](const CommandLine& options, auto executor) {
  const std::string& folder = options.required("", "a model's folder");
  const auto source = llama::Checkpoint::in(folder);
  if (source.layers != layer_count || !source.tied)
    throw Error("it takes a model of " + std::to_string(layer_count) +
                " layers whose output layer is its embedding");
  const std::vector<std::int64_t> text = read_tokens(options.required("--text", "--text FILE"),
                                                     text::Tokenizer(folder + "/tokenizer.json"));
  const auto span = static_cast<std::size_t>(
      std::min<std::int64_t>({options.count("--tokens"), source.context, std::ssize(text) - 1}));
  const int steps = options.count("--steps");
  const double rate = options.amount("--rate");
  const std::string& out = options.output_folder("--out");
  if (std::filesystem::equivalent(folder, out))
    throw Error("--out is the model's own folder; name another");

  auto model = llama::load_part<Model>(source, "model.");
  const llama::Constants constants = llama::constants_in(source);
  Optimizer adam;
  adam.set_group(optim::biases_and_norms, {.weight_decay_factor = 0});
  auto step = jit(train, executor);
  std::mt19937_64 engine;
  Progress progress("steps", steps);
  for (int k = 0; k < steps; ++k) {
    const auto part = std::span(text).subspan(engine() % (text.size() - span), span + 1);
    adam.lr = rate * std::min(1 - progress.fraction(), (k + 1) / 5.0);
    progress.advance(1, step(model, adam, constants, view<llama::Tokens>(part.first(span)),
                             view<llama::Tokens>(part.last(span)))
                            .item());
  }
  save_folder(model, folder, out);
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine defaults{{{"", ""},
                              {"--text", ""},
                              {"--out", "finetuned"},
                              {"--steps", "50"},
                              {"--tokens", "256"},
                              {"--rate", "0.0001"}}};
  return Example{"finetune", usage, defaults, on_device(run)}.main(argc, argv);
}
