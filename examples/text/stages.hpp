// The stages of a tokenizer, each read from its section of tokenizer.json. A text passes through
// the normalizer, the pre-tokenizer and the model, in that order. Every text here is valid UTF-8.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/config.hpp"
#include "text/regex.hpp"
#include "text/vocabulary.hpp"

namespace text {

/// Changes a text, as by lowering its case.
using Rewrite = std::function<std::string(std::string_view text)>;

/// Cuts a text into words, which no token crosses. `at_start` says that nothing precedes the text.
using PreTokenizer = std::function<std::vector<std::string>(std::string_view text, bool at_start)>;

/// Appends the ids of one word.
using Model = std::function<void(std::string_view word, std::vector<std::int64_t>& ids)>;

/// The way from a token back to text.
struct Spelling {
  Rewrite bytes_of_token;
  /// Whether the space that begins a text is the tokenizer's own, and so to be dropped.
  bool drops_first_space = false;
};

/// Reads the section "normalizer" of the file.
Rewrite read_normalizer(const Config& file);

/// Reads the section "pre_tokenizer" of the file.
PreTokenizer read_pre_tokenizer(const Config& file);

/// Reads the section "decoder" of the file.
Spelling read_decoder(const Config& file);

/// Byte-pair encoding. The vocabulary must outlive the result.
Model read_bpe(const Config& model, const Vocabulary& vocabulary, const Merges& merges);

/// WordPiece. The vocabulary must outlive the result.
Model read_word_piece(const Config& model, const Vocabulary& vocabulary);

/// The steps of a section, in order. A "Sequence" lists its own steps under the key `steps_key`.
inline std::vector<Config> steps_of(const Config& parent, std::string_view section,
                                    std::string_view steps_key) {
  std::vector<Config> steps;
  for (const Config& step : parent.list(section)) {
    if (step.string("type") == "Sequence") {
      for (const Config& inner : steps_of(step, steps_key, steps_key)) steps.push_back(inner);
    } else {
      steps.push_back(step);
    }
  }
  return steps;
}

/// Refuses the string at `key`, such as a component's type.
[[noreturn]] inline void refuse(const Config& step, std::string_view key = "type") {
  step.fail(key, "is \"" + step.string(key) + "\", which is not supported");
}

/// Puts `replacement` for each match.
inline Rewrite replacing(const Regex& pattern, const std::string& replacement) {
  return [=](std::string_view text) { return pattern.replace(text, replacement); };
}

/// The rewrites, one after another.
inline Rewrite chain(std::vector<Rewrite> rewrites) {
  return [rewrites = std::move(rewrites)](std::string_view text) {
    std::string result(text);
    for (const Rewrite& rewrite : rewrites) result = rewrite(result);
    return result;
  };
}

/// When a "Metaspace" step puts a space before a text: "always", "first" or "never".
inline std::string prepend_scheme(const Config& metaspace) {
  if (!metaspace.flag("add_prefix_space", true)) return "never";  // as older files say it
  std::string scheme = metaspace.string("prepend_scheme", "always");
  if (scheme != "always" && scheme != "first" && scheme != "never") {
    refuse(metaspace, "prepend_scheme");
  }
  return scheme;
}

}  // namespace text
