// The kinds of option that ops and layers take, and sets of them.
#pragma once

#include <cstdint>

namespace etch::detail::dsl::option {

enum Kind : std::uint8_t {
  affine,
  align_corners,
  approximate,
  axes,
  batch_first,
  bidirectional,
  causal,
  ceil_mode,
  correction,
  count_include_pad,
  delta,
  descending,
  dilation,
  element_type,
  eps,
  groups,
  ignore_index,
  ignore_nan,
  keep_dims,
  kernel,
  label_smoothing,
  layers,
  log_target,
  momentum,
  no_bias,
  nonlinearity,
  output_padding,
  pad_after,
  pad_before,
  pad_mode,
  padding,
  quantized,
  reduction,
  replacement,
  resampling,
  same_padding,
  scale,
  scale_factor,
  size,
  smallest,
  stride,
  /// Something that is no option, or an option given twice. No op takes it. It stays last.
  foreign,
};

/// Written as `stride | padding`. It has room for every kind.
class Set {
 public:
  constexpr Set() = default;
  constexpr Set(Kind kind) { words_[kind / 64] = std::uint64_t{1} << kind % 64; }

  [[nodiscard]] constexpr bool is_empty() const {
    for (const std::uint64_t word : words_) {
      if (word != 0) return false;
    }
    return true;
  }

  friend constexpr Set operator|(Set a, const Set& b) {
    for (int k = 0; k < word_count; ++k) a.words_[k] |= b.words_[k];
    return a;
  }
  friend constexpr Set operator&(Set a, const Set& b) {
    for (int k = 0; k < word_count; ++k) a.words_[k] &= b.words_[k];
    return a;
  }
  [[nodiscard]] constexpr Set without(const Set& others) const {
    Set rest = *this;
    for (int k = 0; k < word_count; ++k) rest.words_[k] &= ~others.words_[k];
    return rest;
  }

 private:
  static constexpr int word_count = foreign / 64 + 1;
  std::uint64_t words_[word_count] = {};
};

constexpr Set operator|(Kind a, Kind b) { return Set(a) | Set(b); }

}  // namespace etch::detail::dsl::option
