// im2col and col2im on row-major arrays, for float and double. The image is [batch, channels,
// cells], and the columns are [batch, channels, taps, positions].
#pragma once

#include <etch/kernels/window.hpp>

namespace etch::detail::host {

template <class T>
struct Columns {
  static void unfold(const Window& window, const T* image, T* columns, int threads);

  /// The transpose of `unfold`: overlaps add.
  static void fold(const Window& window, const T* columns, T* image, int threads);
};

}  // namespace etch::detail::host
