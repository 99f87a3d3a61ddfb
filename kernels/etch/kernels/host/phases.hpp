// A convolution in either direction as forward ones.
//
// Backward, input cell i gets a term from tap t of position (i + padding - t dilation) / stride, if
// that divides. Cells with equal i mod stride get theirs from the same taps, so each such phase is
// a small forward convolution of stride 1 over the output's gradient, with those taps reversed.
#pragma once

#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/patches.hpp>

namespace etch::detail::host {

/// A forward convolution that makes some or all of the cells of the result.
struct Phase {
  Window window;
  Index first_tap[window_axes] = {};  // its taps among the original ones
  Index tap_step[window_axes] = {1, 1, 1};
  Index offset = 0;  // of its first cell in the result
  Index strides[box_axes] = {};

  /// The number that one of its taps has in the original window.
  [[nodiscard]] Index original_tap(const Window& original, Index tap) const;
};

Index phase_count(const Window& window, Direction direction);
Phase phase_of(const Window& window, Direction direction, Index number);

}  // namespace etch::detail::host
