// What pool.cpp's drivers hand to its vector code.
#pragma once

#include <etch/kernels/window.hpp>

namespace etch::detail::host {

enum class PoolAction : std::uint8_t { choose, choose_number, pick, place };

/// Lines of windows along the last axis, numbered in row-major order, for some of the channels.
template <class T>
struct PoolLines {
  PoolAction action;
  const Window* window;
  T* image;
  Choice* choices;
  T* values;
  Index first_line;
  Index last_line;
  Index first_channel;
  Index last_channel;
};

/// The taps of one window that lie on the image, along one axis.
struct TapRange {
  Index first;
  Index last;
};

constexpr TapRange taps_inside(const WindowAxis& axis, Index position) {
  const Index start = axis.source(position, 0);
  TapRange range{0, axis.taps_at(position)};
  if (axis.adaptive) return range;
  if (start < 0) range.first = ceil_div(-start, axis.dilation);
  if (start + axis.span(1) > axis.input) range.last = ceil_div(axis.input - start, axis.dilation);
  return range;
}

}  // namespace etch::detail::host
