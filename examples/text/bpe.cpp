// Byte-pair encoding: a word begins as its characters, and neighbours are joined by ranked merges.
#include <algorithm>
#include <cstdio>
#include <queue>

#include "text/stages.hpp"
#include "text/unicode.hpp"

namespace text {
namespace {

using Id = std::int32_t;

struct Merge {
  std::pair<Id, Id> pair;
  std::int32_t rank;
  Id joined;
};

class Bpe {
 public:
  Bpe(const Config& model, const Vocabulary& vocabulary, const Merges& merges)
      : vocabulary_(&vocabulary),
        fuses_unknown_(model.flag("fuse_unk", false)),
        falls_back_to_bytes_(model.flag("byte_fallback", false)),
        prefers_whole_words_(model.flag("ignore_merges", false)) {
    if (model.number("dropout", 0) != 0) model.fail("dropout", "is not supported");
    for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
      if (!model.string(key, "").empty()) refuse(model, key);
    }
    if (!model.has("merges")) model.fail("merges", "is missing");
    if (model.has("unk_token")) {
      unknown_ = vocabulary.require(model.string("unk_token"), model, "unk_token");
    }
    const auto id = [&](std::string_view token) {
      return vocabulary.require(token, model, "merges");
    };
    merges_.reserve(merges.size());
    for (const auto& [left, right] : merges) {
      const auto rank = static_cast<std::int32_t>(merges_.size());
      merges_.push_back({{id(left), id(right)}, rank, id(left + right)});
    }
    // Of a pair that the file lists twice, `tokenizers` heeds the later.
    std::ranges::sort(merges_, {}, [](const Merge& m) { return std::pair(m.pair, -m.rank); });
  }

  void operator()(std::string_view word, std::vector<std::int64_t>& ids) const {
    const std::optional whole = prefers_whole_words_ ? vocabulary_->find(word) : std::nullopt;
    if (whole) {
      ids.push_back(*whole);
    } else {
      for (const Id id : merged(characters_of(word))) ids.push_back(id);
    }
  }

 private:
  [[nodiscard]] const Merge* find_merge(Id left, Id right) const {
    const std::pair pair(left, right);
    const auto merge = std::ranges::lower_bound(merges_, pair, {}, &Merge::pair);
    return merge != merges_.end() && merge->pair == pair ? &*merge : nullptr;
  }

  /// The tokens such as <0xE2> that spell a character, or none if the vocabulary lacks one of them.
  [[nodiscard]] std::vector<Id> byte_tokens(std::string_view character) const {
    std::vector<Id> ids;
    for (const unsigned char byte : character) {
      char token[8];
      std::snprintf(token, sizeof token, "<0x%02X>", byte);
      const std::optional id = vocabulary_->find(token);
      if (!id) return {};
      ids.push_back(*id);
    }
    return ids;
  }

  /// A character that has no token is dropped, unless the model has a token for the unknown.
  [[nodiscard]] std::vector<Id> characters_of(std::string_view word) const {
    std::vector<Id> ids;
    while (!word.empty()) {
      std::string_view character = word;
      pop_character(word);
      character.remove_suffix(word.size());
      if (const std::optional id = vocabulary_->find(character)) {
        ids.push_back(*id);
        continue;
      }
      const std::vector bytes = falls_back_to_bytes_ ? byte_tokens(character) : std::vector<Id>();
      ids.insert(ids.end(), bytes.begin(), bytes.end());
      if (bytes.empty() && unknown_ &&
          !(fuses_unknown_ && !ids.empty() && ids.back() == *unknown_)) {
        ids.push_back(*unknown_);
      }
    }
    return ids;
  }

  /// Applies the merge of the lowest rank, leftmost first, until none applies. A heap of candidates
  /// over a linked list takes O(n log n), which matters where a whole text is one word.
  [[nodiscard]] std::vector<Id> merged(std::vector<Id> ids) const {
    constexpr Id absorbed = -1;
    const std::ptrdiff_t count = std::ssize(ids);
    std::vector<std::ptrdiff_t> previous(count);
    std::vector<std::ptrdiff_t> next(count);
    const auto merge_at = [&](std::ptrdiff_t left) {
      return left >= 0 && next[left] < count ? find_merge(ids[left], ids[next[left]]) : nullptr;
    };

    using Candidate = std::pair<std::int32_t, std::ptrdiff_t>;  // rank and position
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto consider = [&](std::ptrdiff_t left) {
      if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
    };
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      previous[i] = i - 1;
      next[i] = i + 1;
      consider(i);
    }

    while (!candidates.empty()) {
      const auto [rank, left] = candidates.top();
      candidates.pop();
      const Merge* merge = merge_at(left);
      if (merge == nullptr || merge->rank != rank) continue;  // one of the two has since changed
      ids[left] = merge->joined;
      ids[next[left]] = absorbed;
      next[left] = next[next[left]];
      if (next[left] < count) previous[next[left]] = left;
      consider(previous[left]);
      consider(left);
    }
    std::erase(ids, absorbed);
    return ids;
  }

  const Vocabulary* vocabulary_;
  std::vector<Merge> merges_;  // sorted by pair
  std::optional<Id> unknown_;
  bool fuses_unknown_;
  bool falls_back_to_bytes_;
  bool prefers_whole_words_;
};

}  // namespace

Model read_bpe(const Config& model, const Vocabulary& vocabulary, const Merges& merges) {
  return Bpe(model, vocabulary, merges);
}

}  // namespace text
