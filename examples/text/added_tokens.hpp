// The tokens that are found in a text as they stand, before it is split into words.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/regex.hpp"

namespace text {

/// An entry of the file's "added_tokens".
struct AddedToken {
  std::string content;
  std::int64_t id;
  bool special;
  bool takes_space_before;
  bool takes_space_after;
};

/// A part of a text: one added token, or else what lies between two.
struct Segment {
  Range range;
  std::optional<std::int64_t> id;
};

/// Finds added tokens from left to right, preferring the longest.
class AddedTokens {
 public:
  /// An empty token is never found.
  void add(AddedToken token);

  /// The segments of a text, of which none is empty. No special token overlaps the range `typed`.
  [[nodiscard]] std::vector<Segment> split(std::string_view text, Range typed) const;

 private:
  [[nodiscard]] const AddedToken* token_at(std::string_view text, std::size_t at,
                                           Range typed) const;

  std::array<std::vector<AddedToken>, 256> by_first_byte_;
};

}  // namespace text
