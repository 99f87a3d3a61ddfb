// WordPiece: a word is cut greedily into the longest tokens. If that fails, the word is unknown.
#include <algorithm>

#include "text/stages.hpp"
#include "text/unicode.hpp"

namespace text {
namespace {

struct WordPiece {
  const Vocabulary* vocabulary;
  std::string inner_prefix;  // marks the tokens that continue a word
  std::size_t max_characters;
  std::int64_t unknown;

  /// Takes the longest token off the start of `rest`, if any token fits.
  std::optional<std::int32_t> pop_token(std::string_view& rest, std::string_view prefix) const {
    std::string token = std::string(prefix).append(rest);
    for (; token.size() > prefix.size(); token.pop_back()) {
      if (const std::optional id = vocabulary->find(token)) {
        rest.remove_prefix(token.size() - prefix.size());
        return id;
      }
    }
    return std::nullopt;
  }

  void operator()(std::string_view word, std::vector<std::int64_t>& ids) const {
    const std::size_t first = ids.size();
    if (word.size() - std::ranges::count_if(word, is_continuation) <= max_characters) {
      std::string_view prefix;
      while (const std::optional id = pop_token(word, prefix)) {
        ids.push_back(*id);
        prefix = inner_prefix;
      }
    }
    if (!word.empty()) {
      ids.resize(first);
      ids.push_back(unknown);
    }
  }
};

}  // namespace

Model read_word_piece(const Config& model, const Vocabulary& vocabulary) {
  return WordPiece{&vocabulary, model.string("continuing_subword_prefix"),
                   model.size("max_input_chars_per_word"),
                   vocabulary.require(model.string("unk_token"), model, "unk_token")};
}

}  // namespace text
