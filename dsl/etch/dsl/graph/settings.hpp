// The options that an op was given, as one value.
#pragma once

#include <etch/dsl/graph/options.hpp>
#include <etch/dsl/graph/shape.hpp>
#include <etch/kernels/axis_map.hpp>

namespace etch::detail::dsl {

enum class LossReduction : std::uint8_t { mean, sum, none, batch_mean };

enum class Resampling : std::uint8_t { nearest, nearest_exact, linear, cubic };

/// One real for all spatial axes, or one for each.
struct Reals {
  int count;
  double items[max_rank];
};

struct Settings {
  option::Set given{};
  Numbers axes{};
  Numbers kernel{};
  Numbers stride{};
  Shape padding{};  // a shape is a list of extents here
  Shape pad_before{};
  Shape pad_after{};
  Numbers dilation{};
  Numbers output_padding{};
  Shape size{};
  Reals scale_factor{};
  Dim groups = fixed(1);
  Index layers = 1;
  Index correction = 1;
  Index ignore_index = -100;
  double eps = 1e-5;
  double momentum = 0.1;
  double label_smoothing = 0;
  double scale = 1;
  bool count_include_pad = true;
  double delta = 1;
  Resampling resampling = Resampling::nearest;
  AxisMap::Rule pad_mode = AxisMap::Rule::replicate;
  LossReduction reduction = LossReduction::mean;

  /// Whether any of these was given.
  [[nodiscard]] constexpr bool has(const option::Set& options) const {
    return !(given & options).is_empty();
  }
  [[nodiscard]] constexpr bool only(const option::Set& options) const {
    return given.without(options).is_empty();
  }
  constexpr void note(option::Kind kind) { given = given | (has(kind) ? option::foreign : kind); }
};

}  // namespace etch::detail::dsl
