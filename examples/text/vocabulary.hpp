// The two large tables of a tokenizer.json.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/config.hpp"

namespace text {

/// Tables are indexed by id, so a larger one than this is taken for damage.
inline constexpr std::size_t max_id = 1 << 22;

/// The model's tokens and their ids. A sorted array takes half the memory of a hash table.
class Vocabulary {
 public:
  struct Entry {
    std::string token;
    std::int32_t id;
  };

  Vocabulary() = default;
  explicit Vocabulary(std::vector<Entry> entries);

  /// The token's id, if it has one.
  [[nodiscard]] std::optional<std::int32_t> find(std::string_view token) const;

  /// The id of a token that `key` of `model` names. Throws if there is none.
  [[nodiscard]] std::int32_t require(std::string_view token, const Config& model,
                                     std::string_view key) const;

  /// Every token, in the order of their bytes.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

/// The pairs of tokens that byte-pair encoding joins, the first to be joined first.
using Merges = std::deque<std::pair<std::string, std::string>>;

/// A tokenizer.json, with its tables taken out of the JSON, where they would need far more memory.
struct TokenizerFile {
  Config settings;
  Vocabulary vocabulary;
  Merges merges;
};

/// Throws if the file is missing or damaged.
TokenizerFile read_tokenizer_file(const std::filesystem::path& file);

}  // namespace text
