// Unfold and fold, on row-major arrays of float or double. host/reference.hpp says what they
// compute. Fold gathers, so that its sums have a fixed order.
#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::cuda {

/// The unfolded patches of some window positions, which are numbered across the batch. Row `r` of
/// position `p` in image `n` is at `n * image_stride + r * row_stride + p - first`.
struct ColumnBlock {
  Index first;
  Index count;
  Index image_stride;
  Index row_stride;

  /// [batch, channels * taps, positions].
  static ColumnBlock whole(const Window& window) {
    const Index positions = window.output_cells();
    return {0, window.batch * positions, window.channels * window.taps() * positions, positions};
  }

  /// One matrix of [channels * taps, count].
  static ColumnBlock matrix(const Window& window, Index first, Index count) {
    return {first, count, window.output_cells(), count};
  }
};

template <class T>
struct Columns {
  static void unfold(const Context& context, const Window& window, const ColumnBlock& block,
                     const T* image, T* columns);

  /// Sets the images that begin within the block, and adds to one that an earlier block began.
  static void fold(const Context& context, const Window& window, const ColumnBlock& block,
                   const T* columns, T* image);
};

}  // namespace etch::detail::cuda
