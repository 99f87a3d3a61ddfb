// Max pooling on channels-last images, for float and double.
#pragma once

#include <etch/kernels/host/epilogue.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::host {

template <class T>
struct MaxPool {
  /// Finds each window's first maximum, or its last NaN unless the window ignores those.
  static void choose(const Window& window, const T* input, Choice* choices, T* maxima, int threads);

  /// Reads each window's chosen cell.
  static void pick(const Window& window, const T* input, const Choice* choices, T* output,
                   int threads);

  /// The transpose of `pick`: adds each value to its window's chosen cell, in an image of zeros.
  static void place(const Window& window, const T* values, const Choice* choices, T* image,
                    int threads, const Epilogue& epilogue = {});
};

}  // namespace etch::detail::host
