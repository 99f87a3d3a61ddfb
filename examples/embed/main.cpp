// Embeds sentences with all-MiniLM-L6-v2, and finds the one that is most like each.
#include <iostream>

#include "common/device.hpp"
#include "minilm.hpp"
#include "text/tokenizer.hpp"

using namespace etch;

namespace {

constexpr const char* usage = R"(usage: scripts/embed [MODEL] [OPTION...] < SENTENCES

Reads a sentence from each line, and prints the one that is most like each. MODEL is a folder, or a
name on Hugging Face. By default it is sentence-transformers/all-MiniLM-L6-v2.

  --weights W  f32 (the default) or q8
  --save FILE  also write the vectors, a row for each sentence, as .npy or .safetensors
  --device D   cpu (the default) or cuda
)";

constexpr std::size_t sentences_at_once = 32;

using Vectors = Tensor<float, batch, minilm::features>;

/// From a key of Hugging Face's BertModel to the model's own, or to none.
std::string own_name(std::string key) {
  if (key.starts_with("pooler.") || key.ends_with("position_ids")) return "";
  constexpr std::pair<std::string_view, const char*> names[] = {
      {"embeddings.word_embeddings", "words"},
      {"embeddings.position_embeddings", "positions"},
      {"embeddings.token_type_embeddings", "segments"},
      {"embeddings.LayerNorm", "norm"},
      {"encoder.layer", "layers"},
      {"attention.self.", ""},
      {"attention.output.dense", "mix"},
      {"attention.output.LayerNorm", "first_norm"},
      {"intermediate.dense", "up"},
      {"output.dense", "down"},
      {"output.LayerNorm", "second_norm"}};
  for (const auto& [theirs, own] : names) {
    if (const std::size_t at = key.find(theirs); at != std::string::npos)
      key.replace(at, theirs.size(), own);
  }
  return key;
}

std::vector<std::string> read_sentences() {
  std::vector<std::string> sentences;
  for (std::string line; std::getline(std::cin, line);) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) sentences.push_back(line);
  }
  if (sentences.empty()) throw Error("standard input has no sentence; see --help");
  return sentences;
}

/// The sentences' tokens, padded to the longest.
std::pair<minilm::Tokens, minilm::Mask> tokens_of(std::span<const std::string> sentences,
                                                  const text::Tokenizer& tokenizer) {
  std::vector<std::vector<std::int64_t>> rows;
  std::int64_t longest = 0;
  for (const std::string& sentence : sentences)
    longest = std::max(
        longest,
        std::ssize(rows.emplace_back(tokenizer.encode(sentence, true, minilm::most_tokens))));
  auto padded =
      zeros<std::pair<minilm::Tokens, minilm::Mask>>({batch = std::ssize(rows), length = longest});
  for (std::int64_t first = 0; const auto& row : rows) {
    std::ranges::copy(row, padded.first.mutable_values().begin() + first);
    std::fill_n(padded.second.mutable_values().begin() + first, row.size(), true);
    first += longest;
  }
  return padded;
}

template <class W>
Vectors embed(const std::string& folder, std::span<const std::string> sentences, auto executor) {
  const text::Tokenizer tokenizer(folder + "/tokenizer.json");
  auto encode =
      jit(minilm::Encode{}, executor)
          .freeze(load<minilm::Model<W>>(folder + "/model.safetensors", {.rename = own_name}));
  std::vector<float> all;
  for (std::size_t first = 0; first < sentences.size(); first += sentences_at_once) {
    const auto [tokens, mask] = tokens_of(
        sentences.subspan(first, std::min(sentences_at_once, sentences.size() - first)), tokenizer);
    const Vectors vectors = encode(tokens, mask);
    all.insert(all.end(), vectors.values().begin(), vectors.values().end());
  }
  return Vectors(all);
}

void print_neighbours(const std::vector<std::string>& sentences, const Vectors& vectors) {
  const Tensor numbers = arange<Tensor<std::int64_t, batch>>(sizes_of(vectors));
  for (std::size_t k = 0; k < sentences.size() && sentences.size() > 1; ++k) {
    const Tensor cosines =
        where(numbers == k, -2, flatten(linear(narrow<0, 1>(vectors, k), vectors)));
    const std::int64_t nearest = argmax(cosines).item();
    std::printf("%.3f\t%s\t%s\n", cosines(nearest), sentences[k].c_str(),
                sentences[static_cast<std::size_t>(nearest)].c_str());
  }
}

constexpr auto run = [](const CommandLine& options, auto executor) {
  const std::string& weights = options.text("--weights");
  if (weights != "f32" && weights != "q8")
    throw Error("--weights is f32 or q8, not \"" + weights + '"');
  const std::string& folder = options.required("", "a model's folder");
  const std::vector<std::string> sentences = read_sentences();
  const Vectors vectors = weights == "f32" ? embed<float>(folder, sentences, executor)
                                           : embed<Quantized<8>>(folder, sentences, executor);
  if (!options.text("--save").empty()) save(options.text("--save"), vectors);
  print_neighbours(sentences, vectors);
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine defaults{{{"", ""}, {"--weights", "f32"}, {"--save", ""}}};
  return Example{"embed", usage, defaults, on_device(run)}.main(argc, argv);
}
