// Max pooling on arrays of float or double. host/reference.hpp says what these compute. The
// transpose gathers, so that its sums have a fixed order.
#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::cuda {

/// A window over arrays that are all row-major, or all channels-last.
struct PoolShape {
  Window window;
  bool channels_last = false;
};

template <class T>
struct MaxPool {
  static void choose(const Context& context, const PoolShape& shape, const T* image,
                     Choice* choices, T* maxima);
  static void pick(const Context& context, const PoolShape& shape, const T* image,
                   const Choice* choices, T* output);
  static void place(const Context& context, const PoolShape& shape, const T* values,
                    const Choice* choices, T* image);
};

}  // namespace etch::detail::cuda
