// Regular expressions over valid UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/config.hpp"

namespace text {

/// The bytes of a text from `begin` up to `end`.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// A pattern in the syntax of Oniguruma, for which tokenizer files are written, run by PCRE2.
class Regex {
 public:
  /// Throws std::invalid_argument if the pattern is faulty, or means something else to PCRE2.
  explicit Regex(std::string_view pattern);

  /// Matches exactly this text.
  static Regex literal(std::string_view text);

  /// Reads {"String": ...} or {"Regex": ...}.
  static Regex read(const Config& pattern);

  /// The matches from left to right, which do not overlap.
  [[nodiscard]] std::vector<Range> matches(std::string_view text) const;

  /// The text with `replacement` for each match.
  [[nodiscard]] std::string replace(std::string_view text, std::string_view replacement) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace text
