#include <algorithm>
#include <iterator>

#include "text/regex.hpp"
#include "text/stages.hpp"
#include "text/unicode.hpp"

namespace text {
namespace {

using Words = std::vector<std::string>;

/// What becomes of the delimiters at which a text is split.
enum class Delimiter : std::uint8_t { removed, isolated, ends_word, begins_word };

Words split(std::string_view text, const Regex& pattern, Delimiter delimiter) {
  Words words;
  std::size_t done = 0;
  const auto end_word_at = [&](std::size_t end) {
    if (end > done) words.emplace_back(text.substr(done, end - done));
    done = end;
  };
  for (const auto [begin, end] : pattern.matches(text)) {
    if (delimiter != Delimiter::ends_word) end_word_at(begin);
    if (delimiter == Delimiter::removed) done = end;
    if (delimiter != Delimiter::begins_word) end_word_at(end);
  }
  end_word_at(text.size());
  return words;
}

PreTokenizer splitting(const Regex& pattern, Delimiter delimiter) {
  return [=](std::string_view text, bool /*at_start*/) { return split(text, pattern, delimiter); };
}

/// Each step splits the words of the step before.
PreTokenizer in_sequence(std::vector<PreTokenizer> steps) {
  return [steps = std::move(steps)](std::string_view text, bool at_start) {
    Words words = {std::string(text)};
    for (const PreTokenizer& step : steps) {
      Words finer;
      for (const std::string& word : words) {
        std::ranges::move(step(word, at_start && &word == words.data()), std::back_inserter(finer));
      }
      words = std::move(finer);
    }
    return words;
  };
}

PreTokenizer read_split(const Config& step) {
  const Regex pattern = Regex::read(step.at("pattern"));
  const std::string behavior = step.string("behavior");
  if (behavior == "Isolated") return splitting(pattern, Delimiter::isolated);
  if (step.flag("invert", false)) step.fail("invert", "is not supported with " + behavior);
  if (behavior == "Removed") return splitting(pattern, Delimiter::removed);
  if (behavior == "MergedWithPrevious") return splitting(pattern, Delimiter::ends_word);
  if (behavior == "MergedWithNext") return splitting(pattern, Delimiter::begins_word);
  refuse(step, "behavior");
}

PreTokenizer read_byte_level(const Config& step) {
  // GPT-2's words: an English contraction, or else a run of one kind of character.
  const Regex pattern(R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)");
  const bool adds_space = step.flag("add_prefix_space", true);
  const bool splits = step.flag("use_regex", true);
  return [=](std::string_view text, bool /*at_start*/) {
    const std::string spaced =
        (adds_space && !text.starts_with(' ') ? " " : "") + std::string(text);
    Words words = splits ? split(spaced, pattern, Delimiter::isolated) : Words{spaced};
    for (std::string& word : words) word = bytes_to_printable(word);
    return words;
  };
}

/// SentencePiece writes a visible mark for each space.
PreTokenizer read_metaspace(const Config& step) {
  const std::string mark = step.string("replacement");
  const std::string scheme = prepend_scheme(step);
  const bool splits = step.flag("split", true);
  const Regex spaces = Regex::literal(" ");
  const Regex marks = Regex::literal(mark);
  return [=](std::string_view text, bool at_start) {
    std::string marked = spaces.replace(text, mark);
    const bool prepends = scheme == "always" || (scheme == "first" && at_start);
    if (prepends && !marked.starts_with(mark)) marked.insert(0, mark);
    return splits ? split(marked, marks, Delimiter::begins_word) : Words{marked};
  };
}

PreTokenizer read_step(const Config& step) {
  const std::string type = step.string("type");
  if (type == "Split") return read_split(step);
  if (type == "ByteLevel") return read_byte_level(step);
  if (type == "Metaspace") return read_metaspace(step);
  if (type == "Digits") {
    const bool each = step.flag("individual_digits", false);
    return splitting(Regex(each ? R"(\p{N})" : R"(\p{N}+)"), Delimiter::isolated);
  }
  if (type == "BertPreTokenizer") {  // which counts ASCII's symbols as punctuation
    return in_sequence({splitting(Regex(R"(\s+)"), Delimiter::removed),
                        splitting(Regex(R"([\p{P}$+<=>^`|~])"), Delimiter::isolated)});
  }
  refuse(step);
}

}  // namespace

PreTokenizer read_pre_tokenizer(const Config& file) {
  std::vector<PreTokenizer> steps;
  for (const Config& step : steps_of(file, "pre_tokenizer", "pretokenizers")) {
    steps.push_back(read_step(step));
  }
  return in_sequence(steps);
}

}  // namespace text
