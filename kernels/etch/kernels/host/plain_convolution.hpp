// Convolution by plain sums, directly or depthwise. The threads take boxes of positions through all
// the phases, so that the epilogue finds a box's result in cache.
#pragma once

#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/product.hpp>

namespace etch::detail::host {

/// The packed weights of one group of a phase whose first group is at `data`.
template <class T>
Panels<T> panels_of(const Window& window, const T* data, Index group = 0,
                    const Multiplier<T>& kernel = multiplier<T>()) {
  Panels<T> panels =
      kernel.panels(const_cast<T*>(data), window.taps() * (window.channels / window.groups),
                    window.filters / window.groups);
  if (data != nullptr) panels.data += group * panels.size();
  return panels;
}

/// Of a phase.
template <class T>
Index packed_size_of(const Window& window, Method method) {
  if (method == Method::depthwise) return window.weights();
  return window.groups * panels_of<T>(window, nullptr).size();
}

template <class T>
struct PlainConvolution {
  /// For each thread.
  static Index scratch_bytes(const Convolution<T>& convolution);

  static void run(const Convolution<T>& convolution, const T* from, const T* packed, T* to,
                  const Workspace& workspace, const Epilogue& epilogue);
};

}  // namespace etch::detail::host
