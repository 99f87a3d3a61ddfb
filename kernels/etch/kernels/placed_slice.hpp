#pragma once

#include <etch/kernels/config.hpp>

namespace etch::detail {

/// `count` of the `size` cells along one axis of a row-major array, from a start that is data.
struct PlacedSlice {
  Index outer;
  Index size;
  Index count;
  Index cell_bytes;

  [[nodiscard]] constexpr Index whole_bytes() const { return outer * size * cell_bytes; }

  /// The bytes of the slice, for each position of the outer axes.
  [[nodiscard]] constexpr Index run_bytes() const { return count * cell_bytes; }

  /// Where in the whole array such a run begins.
  [[nodiscard]] constexpr Index run_at(Index position, Index start) const {
    return (position * size + start) * cell_bytes;
  }
};

}  // namespace etch::detail
