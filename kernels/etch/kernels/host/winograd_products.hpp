// The matrix products between the transforms: one for each pair of a scheme's terms.
#pragma once

#include <etch/kernels/host/lookahead.hpp>
#include <etch/kernels/host/winograd_scheme.hpp>
#include <etch/kernels/host/winograd_transforms.hpp>

namespace etch::detail::host::winograd {

/// Rounding errors grow with the length of a sum, so longer ones are made of sums of this many.
inline constexpr Index channels_per_sum = 64;

/// The planes that one product reads and writes.
struct PlaneTerm {
  std::uint8_t input;
  std::uint8_t weight;
  std::uint8_t sum;
  bool starts_sum;     // no earlier term has the same
  bool starts_weight;  // likewise
};

/// A scheme over both axes. Terms that share their weights follow each other.
struct PlaneTerms {
  int inputs = 0;  // these three count planes
  int weights = 0;
  int sums = 0;
  int count = 0;
  PlaneTerm terms[most_side * most_side] = {};

  static const PlaneTerms& of(int scheme);
};

/// sums(tile, filter) = the sum over the channels of inputs(tile, channel) weights(channel,
/// filter).
struct ForwardProducts {
  const PlaneTerms* terms;
  Index tiles;
  Index channels;
  Index filters;
  Planes inputs;
  const float* weights;  // [plane][channel][`width`]
  Index weight_plane;
  Index width;
  Planes sums;
  bool accumulates;
  Lookahead* ahead;

  /// About how often it fetches a share of `ahead`.
  [[nodiscard]] Index turns() const;
  void run() const;
};

/// sums(filter, channel) = the sum over the tiles of outputs(tile, filter) inputs(tile, channel).
/// There is at most a `line` of filters, and `sums` has the planes of the weights.
struct GradientProducts {
  const PlaneTerms* terms;
  Index tiles;
  Index channels;
  Index filters;
  Planes inputs;
  Planes outputs;
  Planes sums;
  bool accumulates;
  Lookahead* ahead;

  [[nodiscard]] Index turns() const;
  void run() const;
};

}  // namespace etch::detail::host::winograd
