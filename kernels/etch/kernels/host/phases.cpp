#include <etch/kernels/host/phases.hpp>
#include <numeric>
#include <utility>

namespace etch::detail::host {
namespace {

/// Rewrites axis `a` of `phase` for the input cells that leave `remainder` modulo the stride.
void reverse_axis(Phase& phase, int a, Index remainder) {
  const WindowAxis axis = phase.window.axes[a];
  const Index common = std::gcd(axis.stride, axis.dilation);
  const auto distance = [&](Index tap) { return remainder + axis.padding - tap * axis.dilation; };
  Index last = axis.kernel - 1;
  while (last >= 0 && distance(last) % axis.stride != 0) --last;
  const Index step = axis.stride / common;
  phase.first_tap[a] = last;
  phase.tap_step[a] = -step;
  phase.window.axes[a] = {.input = axis.output,
                          .output = ceil_div(axis.input - remainder, axis.stride),
                          .kernel = last < 0 ? 0 : last / step + 1,
                          .dilation = last < 0 ? 0 : axis.dilation / common,
                          .padding = last < 0 ? 0 : -distance(last) / axis.stride};
}

}  // namespace

Index phase_count(const Window& window, Direction direction) {
  if (direction == Direction::forward) return 1;
  return window.axes[0].stride * window.axes[1].stride * window.axes[2].stride;
}

Phase phase_of(const Window& window, Direction direction, Index number) {
  const bool backward = direction == Direction::backward;
  Phase phase{window};
  if (backward) std::swap(phase.window.channels, phase.window.filters);
  Index stride = phase.window.filters;
  for (int a = window_axes - 1; a >= 0; --a) {
    const WindowAxis& axis = window.axes[a];
    phase.strides[a + 1] = backward ? stride * axis.stride : stride;
    if (backward) {
      reverse_axis(phase, a, number % axis.stride);
      phase.offset += number % axis.stride * stride;
      number /= axis.stride;
    }
    stride *= backward ? axis.input : axis.output;
  }
  phase.strides[0] = stride;
  return phase;
}

Index Phase::original_tap(const Window& original, Index tap) const {
  Index number = 0;
  for (Index a = 0, inner = window.taps(); a < window_axes; ++a) {
    inner /= window.axes[a].kernel;
    number = number * original.axes[a].kernel + first_tap[a] +
             tap / inner % window.axes[a].kernel * tap_step[a];
  }
  return number;
}

}  // namespace etch::detail::host
