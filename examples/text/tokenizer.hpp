// Text to token ids and back, as a Hugging Face tokenizer.json describes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace text {

/// A BPE or WordPiece tokenizer. Copies share their tables, and threads may share one.
///
/// The ids are those of Python's `tokenizers`, but for rare letters, marks and punctuation that
/// only one side's edition of Unicode has. Bytes that are not UTF-8 are read as U+FFFD.
class Tokenizer {
 public:
  /// Throws std::runtime_error if the file is missing or damaged, or has an unsupported component.
  explicit Tokenizer(const std::filesystem::path& tokenizer_json);

  /// The ids of `text`, between the model's own tokens, such as [CLS] and [SEP], if
  /// `add_special_tokens`. The text's end is dropped so that at most `max_length` ids remain. The
  /// file's own truncation and padding are ignored.
  [[nodiscard]] std::vector<std::int64_t> encode(
      std::string_view text, bool add_special_tokens = true,
      std::size_t max_length = std::numeric_limits<std::size_t>::max()) const;

  /// The ids of `before + typed + after`, where a special token spelt out in `typed` stays text.
  [[nodiscard]] std::vector<std::int64_t> encode_typed(std::string_view before,
                                                       std::string_view typed,
                                                       std::string_view after,
                                                       bool add_special_tokens = false) const;

  /// What the token adds to a text, which may be part of a character. Empty for an unused id.
  [[nodiscard]] std::string_view bytes_of(std::int64_t id) const;

  /// The id of a token, spelt as in the file.
  [[nodiscard]] std::optional<std::int64_t> id_of(std::string_view token) const;

  /// One more than the largest id.
  [[nodiscard]] std::size_t size() const;

 private:
  friend class Decoder;
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

/// Turns ids into text as they come, leaving out special tokens. It gives only whole characters,
/// with U+FFFD for bytes that form none, and allocates only when constructed. Each result is valid
/// until the next call.
class Decoder {
 public:
  explicit Decoder(Tokenizer tokenizer);

  /// The characters that `id` completes.
  [[nodiscard]] std::string_view next(std::int64_t id);

  /// Ends a text, so that another can begin. Gives U+FFFD if it ended inside a character.
  std::string_view finish();

 private:
  Tokenizer tokenizer_;
  std::string pending_;
  std::string complete_;
  bool at_start_ = true;
};

}  // namespace text
