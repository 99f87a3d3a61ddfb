// usage: llama_logits FOLDER WEIGHTS OUT PROMPT_LENGTH ID...
// Reads a prompt, and then each further token alone. Saves the logits after each of those reads.
#include <cstdio>

#include "llama/reader.hpp"

using namespace etch;

namespace {

void run(std::span<char* const> arguments) {
  if (arguments.size() < 5) throw Error("it takes FOLDER WEIGHTS OUT PROMPT_LENGTH ID...");
  std::vector<std::int64_t> ids;
  for (const char* id : arguments.subspan(4)) ids.push_back(std::stoll(id));
  const std::size_t prompt = std::clamp<std::size_t>(std::stoul(arguments[3]), 1, ids.size());
  const auto checkpoint = llama::Checkpoint::in(arguments[0]);
  std::vector<float> all;
  llama::with_weight_type(arguments[1], [&]<class W>(W) {
    llama::Reader<W, Host> reader(llama::Weights<W>::of(checkpoint), std::ssize(ids), Host{});
    for (std::size_t first = 0, end = prompt; end <= ids.size(); first = end++) {
      const std::span logits = reader.read(std::span(ids).subspan(first, end - first)).values();
      all.insert(all.end(), logits.begin(), logits.end());
    }
  });
  const auto reads = static_cast<std::int64_t>(ids.size() - prompt + 1);
  save(arguments[2], Tensor<float, length, llama::vocabulary>(
                         all, {length = reads, llama::vocabulary = checkpoint.vocabulary}));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "llama_logits: %s\n", error.what());
    return 1;
  }
}
