// A scheme's transforms over both axes of a tile, on vectors of channels.
//
// A tile's outputs are A' [(G g G') * (B' d B)] A. Summed over the channels, each elementwise
// product becomes a matrix product. The weights' gradient is G' [(A y A') * (B' d B)] G.
#pragma once

#include <etch/kernels/host/scratch.hpp>

namespace etch::detail::host::winograd {

/// The channels that lie side by side in a plane: one cache line.
inline constexpr Index line = 16;

/// Transformed values, as [channel / line][plane][row][channel % line]. A plane holds one element
/// of the transform, and has a row for each tile.
struct Planes {
  float* data = nullptr;
  Index plane = 0;  // these two are strides
  Index block = 0;

  /// Planes lie an odd number of cache lines apart, so that they do not fall into the same sets.
  static constexpr Planes of(float* data, Index planes, Index rows) {
    return {data, (rows | 1) * line, (planes | 1) * (rows | 1) * line};
  }

  [[nodiscard]] constexpr Index size(Index channels) const {
    return ceil_div(channels, line) * block;
  }
  [[nodiscard]] constexpr Planes from(Index row, Index channel = 0) const {
    return {data + channel / line * block + row * line, plane, block};
  }
};

inline Planes take_planes(Scratch& scratch, Index planes, Index rows, Index channels,
                          Index copies = 1) {
  Planes all = Planes::of(nullptr, planes, rows);
  all.data = scratch.take<float>(copies * all.size(channels));
  return all;
}

/// Some channels of a tile's cells, which have at least a `line` of them up to the last.
struct Cells {
  float* const* cells;  // in row-major order
  Index first;
  Index count;
};

/// The kernels for one scheme, and the instruction set in use.
struct Transforms {
  struct OfTile {
    Cells tile;
    Planes planes;
    /// Where it is wanted, each channel's sum of squares over the cells. The `line` before it may
    /// be overwritten.
    float* squares = nullptr;
  };

  struct OfWeights {
    const float* const* taps;
    Index first;  // these two count elements from each tap, and are whole vectors
    Index count;
    float* planes;
    Index stride;  // between the planes
  };

  struct ToTaps {
    Planes sums;  // with a row for each filter
    Index filters;
    Index channels;
    float* gradient;  // [filter, channel, tap]
    Index stride;     // between its filters
    bool accumulates;
  };

  void (*from_inputs)(const OfTile&);      // B' d B
  void (*to_outputs)(const OfTile&);       // A' m A
  void (*from_weights)(const OfWeights&);  // G g G'

  // Only a forward scheme has these, which serve the weights' gradient.
  void (*from_inputs_with_squares)(const OfTile&) = nullptr;
  void (*from_outputs_with_squares)(const OfTile&) = nullptr;  // A y A'
  void (*to_taps)(const ToTaps&) = nullptr;                    // G' s G

  static Transforms of(int scheme);
};

}  // namespace etch::detail::host::winograd
