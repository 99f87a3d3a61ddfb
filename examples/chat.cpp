// Holds a conversation with a Llama-style model.
#include <unistd.h>

#include <chrono>
#include <iostream>
#include <random>

#include "common/device.hpp"
#include "llama/reader.hpp"
#include "text/chat_format.hpp"

using namespace etch;
using llama::Logits;

namespace {

constexpr const char* usage = R"(usage: scripts/chat [MODEL] [OPTION...]

Answers each line that you type. MODEL is a folder, or a name on Hugging Face. By default it is
HuggingFaceTB/SmolLM2-135M-Instruct.

  --weights W      f32, bf16 (the default), q8 or q4
  --prompt TEXT    answer this, and end
  --tokens N       the longest answer (default 512)
  --temperature T  0 always takes the likeliest token, and more is bolder (default 0.3)
  --context N      the most tokens of a conversation (default 2048, or the model's own limit if less)
  --device D       cpu (the default) or cuda
)";

constexpr auto likeliest = [](const Logits& logits) { return argmax(logits); };

constexpr auto drawn = [](const Logits& logits, const Scalar<float>& temperature, Rng& rng) {
  return multinomial<1, Replacement>(exp((logits - amax(logits)) / temperature), rng);
};

/// What a conversation needs of a model, whatever its weights and executor.
struct Speaker {
  std::function<std::int64_t()> room;
  std::function<std::int64_t(std::span<const std::int64_t>)> next_after;
};

class Conversation {
 public:
  Conversation(const std::string& folder, int longest_answer)
      : tokenizer_(folder + "/tokenizer.json"),
        format_(folder, tokenizer_),
        longest_answer_(longest_answer) {}

  /// Streams the answer to standard output.
  void answer(const Speaker& speaker, const std::string& message) {
    const auto turn =
        std::exchange(has_begun_, true) ? format_.next_turn(message) : format_.first_turn(message);
    unread_.insert(unread_.end(), turn.begin(), turn.end());
    if (unread_.empty()) throw Error("the prompt has no tokens");
    const std::size_t prompt = unread_.size();
    text::Decoder decoder(tokenizer_);
    const auto start = Clock::now();
    std::int64_t token = read(speaker);
    const auto first = Clock::now();
    int steps = 0;
    for (; !format_.ends_answer(token); ++steps) {
      std::cout << decoder.next(token) << std::flush;
      unread_.push_back(token);
      if (steps + 1 == longest_answer_) break;
      if (speaker.room() == 0) std::cout << '\n';
      token = read(speaker);
    }
    std::cout << decoder.finish() << '\n' << std::flush;
    const double prompt_rate = static_cast<double>(prompt) / Seconds(first - start).count();
    std::fprintf(stderr, "%.1f tokens per second, after a prompt of %zu at %.1f\n",
                 steps > 0 ? steps / Seconds(Clock::now() - first).count() : prompt_rate, prompt,
                 prompt_rate);
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  std::int64_t read(const Speaker& speaker) {
    if (std::ssize(unread_) > speaker.room()) {
      throw Error("the context is full: it has room for " + std::to_string(speaker.room()) +
                  " more tokens, and not " + std::to_string(unread_.size()) +
                  "; begin again, or raise --context");
    }
    const std::int64_t token = speaker.next_after(unread_);
    unread_.clear();
    return token;
  }

  text::Tokenizer tokenizer_;
  text::ChatFormat format_;
  int longest_answer_;
  bool has_begun_ = false;
  std::vector<std::int64_t> unread_;
};

void converse(Conversation& conversation, const Speaker& speaker, const CommandLine& options) {
  if (!options.text("--prompt").empty())
    return conversation.answer(speaker, options.text("--prompt"));
  const char* invitation = isatty(STDIN_FILENO) != 0 ? "> " : "";
  for (std::string line; std::cerr << invitation && std::getline(std::cin, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) conversation.answer(speaker, line);
  }
}

constexpr auto run = []<class Executor>(const CommandLine& options, Executor executor) {
  const auto temperature = static_cast<float>(options.amount("--temperature"));
  const auto checkpoint = llama::Checkpoint::in(options.required("", "a model's folder"));
  const std::int64_t context =
      std::min<std::int64_t>(options.count("--context"), checkpoint.context);
  Conversation conversation(options.text(""), options.count("--tokens"));
  auto pick = jit(likeliest, executor);
  auto draw = jit(drawn, executor);
  Rng rng{std::random_device{}()};
  llama::with_weight_type(options.text("--weights"), [&]<class W>(W) {
    llama::Reader<W, Executor> reader(llama::Weights<W>::of(checkpoint), context, executor);
    const auto next_after = [&](std::span<const std::int64_t> tokens) {
      const Logits& logits = reader.read(tokens);
      return temperature == 0 ? pick(logits).item() : draw(logits, temperature, rng).item();
    };
    converse(conversation, {[&] { return reader.room(); }, next_after}, options);
  });
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine defaults{{{"", ""},
                              {"--weights", "bf16"},
                              {"--prompt", ""},
                              {"--tokens", "512"},
                              {"--temperature", "0.3"},
                              {"--context", "2048"}}};
  return Example{"chat", usage, defaults, on_device(run)}.main(argc, argv);
}
