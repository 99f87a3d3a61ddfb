// Both directions are products of patches and packed weights.
//
// Backward, input cell i hears from tap t of position (i + padding - t dilation) / stride, if that
// divides. Cells with equal i mod stride hear from the same taps, so each such phase is a small
// forward convolution of stride 1 over the output's gradient, with those taps reversed.
#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/patches.hpp>
#include <etch/kernels/host/product.hpp>
#include <numeric>

namespace etch::detail::host {
namespace {

constexpr Index column_block = 256;

/// A forward convolution that makes some or all of the cells of the result.
struct Phase {
  Window window;
  Index first_tap[window_axes] = {};  // its taps among the original ones
  Index tap_step[window_axes] = {1, 1, 1};
  Index offset = 0;  // of its first cell in the result
  Index strides[box_axes] = {};
};

Index phase_count(const Window& window, Direction direction) {
  if (direction == Direction::forward) return 1;
  return window.axes[0].stride * window.axes[1].stride * window.axes[2].stride;
}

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

/// The packed weights of one group of a phase whose first group is at `data`.
template <class T>
Panels<T> panels_of(const Window& window, T* data, Index group) {
  Panels<T> panels = multiplier<T>().panels(data, window.taps() * (window.channels / window.groups),
                                            window.filters / window.groups);
  if (data != nullptr) panels.data += group * panels.size();
  return panels;
}

template <class T>
Index packed_size_of(const Phase& phase) {
  return phase.window.groups * panels_of<T>(phase.window, nullptr, 0).size();
}

template <class T>
struct Buffers {
  Patches<T> patches;
  Index* result_rows;

  Buffers(Scratch& scratch, const Window& window)
      : patches(scratch, window), result_rows(scratch.take<Index>(Boxes::max_positions)) {}
};

template <class T>
void run_phase(const Phase& phase, const T* from, const T* packed, T* to,
               const Workspace& workspace, const Epilogue& epilogue) {
  const Window& window = phase.window;
  const Index filters = window.filters / window.groups;
  const int threads = threads_for_products(
      workspace.threads, static_cast<double>(window.batch * window.output_cells()) *
                             static_cast<double>(window.taps() * window.channels *
                                                 round_up(filters, column_multiple)));
  const Boxes boxes(window, threads == 1 ? 1 : Index{4} * threads);
  const bool few_boxes = threads > 1 && boxes.count() * window.groups < Index{4} * threads;
  const Index step = even_block(filters, few_boxes ? widest_panel : column_block, widest_panel);
  const Index blocks = ceil_div(filters, step);
  const Multiplier<T> kernel = multiplier<T>();

  parallel_for(threads, boxes.count() * window.groups * blocks, [&](Index begin, Index end, int w) {
    auto [patches, result_rows] = layout_for<Buffers<T>>(w, workspace.scratch, window);
    for (Index task = begin; task < end; ++task) {
      const Box box = boxes[task / blocks / window.groups];
      const Index group = task / blocks % window.groups;
      const Index column = task % blocks * step;
      if (task == begin || column == 0) {
        patches.select(window, from, box, group, Patches<T>::Order::channels_last);
        if (task == begin || group == 0) fill_offsets(result_rows, box.size, phase.strides);
      }
      T* result = to + phase.offset + group * filters + column;
      for (int a = 0; a < box_axes; ++a) result += box.begin[a] * phase.strides[a];
      const Panels<T> weights = panels_of(window, const_cast<T*>(packed), group)
                                    .slice(column, std::min(step, filters - column));
      kernel.multiply({box.count, patches.data(), patches.positions(), patches.taps(), weights,
                       result, result_rows, false});
      epilogue(box.first, box.count, group * filters + column, weights.columns);
    }
  });
}

}  // namespace

template <class T>
Index Convolution<T>::packed_size(const Window& window, Direction direction) {
  Index size = 0;
  for (Index p = 0; p < phase_count(window, direction); ++p) {
    size += packed_size_of<T>(phase_of(window, direction, p));
  }
  return size;
}

template <class T>
void Convolution<T>::pack(const Window& window, Direction direction, const T* weights, T* packed,
                          int threads) {
  const Index per_filter = window.channels / window.groups * window.taps();
  const Strides strides = direction == Direction::forward ? Strides{window.taps(), per_filter}
                                                          : Strides{per_filter, window.taps()};
  for (Index p = 0; p < phase_count(window, direction); ++p) {
    const Phase phase = phase_of(window, direction, p);
    const Index taps = phase.window.taps();
    const Index channels = phase.window.channels / window.groups;
    const Index filters = phase.window.filters / window.groups;
    const Index blocks = ceil_div(filters, widest_panel);
    const auto pack_blocks = [&](Index begin, Index end, int) {
      for (Index task = begin; task < end; ++task) {
        const Index group = task / taps / blocks;
        const Index column = task / taps % blocks * widest_panel;
        Index original = 0;
        for (Index a = 0, inner = taps; a < window_axes; ++a) {
          inner /= phase.window.axes[a].kernel;
          const Index tap = task % taps / inner % phase.window.axes[a].kernel;
          original =
              original * window.axes[a].kernel + phase.first_tap[a] + tap * phase.tap_step[a];
        }
        const T* source = weights + group * (window.weights() / window.groups) + original;
        panels_of(phase.window, packed, group)
            .slice(column, std::min(widest_panel, filters - column))
            .pack(task % taps * channels, channels, source + column * strides.column, strides);
      }
    };
    parallel_for(threads_for_elements(threads, 4 * window.weights()), window.groups * blocks * taps,
                 pack_blocks);
    packed += packed_size_of<T>(phase);
  }
}

template <class T>
Index Convolution<T>::scratch_bytes(const Window& window, Direction direction, int threads) {
  Index bytes = 0;
  for (Index p = 0; p < phase_count(window, direction); ++p) {
    bytes = std::max(bytes, bytes_of<Buffers<T>>(phase_of(window, direction, p).window));
  }
  return threads * bytes;
}

template <class T>
void Convolution<T>::run(const Window& window, Direction direction, const T* from, const T* packed,
                         T* to, const Workspace& workspace, const Epilogue& epilogue) {
  const Index phases = phase_count(window, direction);
  for (Index p = 0; p < phases; ++p) {
    const Phase phase = phase_of(window, direction, p);
    run_phase(phase, from, packed, to, workspace, phases == 1 ? epilogue : Epilogue{});
    packed += packed_size_of<T>(phase);
  }
  if (phases == 1 || epilogue.loop == nullptr) return;
  // The phases interleave, so no block of the result was finished before now.
  const Index cells = window.batch * window.input_cells();
  parallel_for(
      threads_for_elements(workspace.threads, cells * window.channels), cells,
      [&](Index begin, Index end, int) { epilogue(begin, end - begin, 0, window.channels); });
}

template struct Convolution<float>;
template struct Convolution<double>;

}  // namespace etch::detail::host
