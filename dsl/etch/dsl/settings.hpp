// The options that an op was given, as one value.
#pragma once

#include <etch/dsl/shape.hpp>
#include <etch/kernels/axis_map.hpp>

namespace etch::detail::dsl {

/// One bit for each kind of option, so that an op can list those it takes.
namespace option {
inline constexpr unsigned stride = 1U << 0;
inline constexpr unsigned padding = 1U << 1;
inline constexpr unsigned pad_before = 1U << 2;
inline constexpr unsigned pad_after = 1U << 3;
inline constexpr unsigned same_padding = 1U << 4;
inline constexpr unsigned dilation = 1U << 5;
inline constexpr unsigned groups = 1U << 6;
inline constexpr unsigned ceil_mode = 1U << 7;
inline constexpr unsigned kernel = 1U << 8;
inline constexpr unsigned eps = 1U << 9;
inline constexpr unsigned momentum = 1U << 10;
inline constexpr unsigned reduction = 1U << 11;
inline constexpr unsigned ignore_index = 1U << 12;
inline constexpr unsigned label_smoothing = 1U << 13;
inline constexpr unsigned approximate = 1U << 14;
inline constexpr unsigned no_bias = 1U << 15;
inline constexpr unsigned element_type = 1U << 16;
inline constexpr unsigned axes = 1U << 17;
inline constexpr unsigned keep_dims = 1U << 18;
inline constexpr unsigned correction = 1U << 19;
inline constexpr unsigned output_padding = 1U << 20;
inline constexpr unsigned size = 1U << 21;
inline constexpr unsigned scale_factor = 1U << 22;
inline constexpr unsigned resampling = 1U << 23;
inline constexpr unsigned align_corners = 1U << 24;
inline constexpr unsigned pad_mode = 1U << 25;
inline constexpr unsigned count_include_pad = 1U << 26;
inline constexpr unsigned ignore_nan = 1U << 27;
inline constexpr unsigned causal = 1U << 28;
inline constexpr unsigned scale = 1U << 29;
/// Something that is no option, or an option given twice. No op takes it.
inline constexpr unsigned foreign = 1U << 31;
}  // namespace option

enum class LossReduction : std::uint8_t { mean, sum, none };

/// One real for all spatial axes, or one for each.
struct Reals {
  int count;
  double items[max_rank];
};

struct Settings {
  unsigned given = 0;
  Numbers axes{};
  Numbers kernel{};
  Numbers stride{};
  Numbers padding{};
  Numbers pad_before{};
  Numbers pad_after{};
  Numbers dilation{};
  Numbers output_padding{};
  Numbers size{};
  Reals scale_factor{};
  Index groups = 1;
  Index correction = 1;
  Index ignore_index = -100;
  double eps = 1e-5;
  double momentum = 0.1;
  double label_smoothing = 0;
  double scale = 1;
  bool count_include_pad = true;
  AxisMap::Rule map = AxisMap::Rule::nearest;  // of a resampling or a padding mode
  LossReduction reduction = LossReduction::mean;

  [[nodiscard]] constexpr bool has(unsigned options) const { return (given & options) != 0; }
  [[nodiscard]] constexpr bool only(unsigned options) const { return (given & ~options) == 0; }
  constexpr void note(unsigned kind) { given |= has(kind) ? option::foreign : kind; }
};

}  // namespace etch::detail::dsl
