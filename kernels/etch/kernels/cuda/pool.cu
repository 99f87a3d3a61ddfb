#include <etch/kernels/cuda/bundles.cuh>
#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/pool.hpp>
#include <etch/kernels/cuda/short_window.cuh>
#include <limits>

namespace etch::detail::cuda {

Bundles bundles_of(const PoolShape& shape, std::initializer_list<const void*> arrays) {
  const Window& window = shape.window;
  if (shape.channels_last) return {window.batch, window.channels, arrays};
  return {window.batch * window.channels, 1, arrays};
}

/// The largest cells so far of one window in four channels.
template <class T>
struct Leaders {
  bool ignores_nan;
  Four<T> values;
  Four<Choice> taps;

  ETCH_DEVICE explicit Leaders(bool ignores) : ignores_nan(ignores) {
#pragma unroll
    for (int j = 0; j < bundle_lines; ++j) {
      values.at[j] = -std::numeric_limits<T>::infinity();
      taps.at[j] = -1;
    }
  }

  ETCH_DEVICE void meet(int line, T value, int tap) {
    const bool wins = value != value ? !ignores_nan : taps.at[line] < 0 || value > values.at[line];
    taps.at[line] = wins ? tap : taps.at[line];
    values.at[line] = wins ? value : values.at[line];
  }

  /// One row of the window, from the image's row that begins at `first_cell`.
  ETCH_DEVICE void meet_row(const Bundle<const T>& image, const ShortAxis& x, int position,
                            int first_tap, int first_cell) {
    x.for_each_tap(position, [&](int tap, int cell) {
      const Four<T> own = image.load(first_cell + cell);
#pragma unroll
      for (int j = 0; j < bundle_lines; ++j) meet(j, own.at[j], first_tap + tap);
    });
  }

  /// The same by aligned pairs of cells, so that threads two cells apart leave no gaps.
  ETCH_DEVICE void meet_pairs(const Bundle<const T>& image, const ShortAxis& x, int position,
                              int first_tap, int first_cell) {
    const int start = 2 * position - x.padding;
    const int end = min(start + x.kernel, x.input);
#pragma unroll 1
    for (int cell = max(start, 0) & ~1; cell < end; cell += 2) {
      const auto* from = reinterpret_cast<const std::byte*>(image.first + first_cell + cell);
      Chunk<T, 2> pairs[bundle_lines];
#pragma unroll
      for (int j = 0; j < bundle_lines; ++j)
        pairs[j] = load_whole<T, 2>(from + (j < image.spacing.count ? j * image.spacing.step : 0));
#pragma unroll
      for (int k = 0; k < 2; ++k) {
        if (cell + k < start || cell + k >= end) continue;
#pragma unroll
        for (int j = 0; j < bundle_lines; ++j)
          meet(j, pairs[j].at[k], first_tap + cell + k - start);
      }
    }
  }
};

template <class T>
void MaxPool<T>::choose(const Context& context, const PoolShape& shape, const T* image,
                        Choice* choices, T* maxima) {
  const Bundles bundles = bundles_of(shape, {image, choices, maxima});
  const ShortWindow window(shape.window);
  const Index cells = shape.window.input_cells();
  const Index positions = shape.window.output_cells();
  const bool ignores_nan = shape.window.ignores_nan;
  const WindowAxis& x = shape.window.axes[2];
  const bool by_pairs = !shape.channels_last && !x.adaptive && x.stride == 2 && x.dilation == 1 &&
                        x.input % 2 == 0 && is_aligned(image, 2 * sizeof(T));
  for_each_cell(context, {bundles.outer(), positions, bundles.inner()},
                [=] __device__(Index outer, Index position, Index inner) {
                  const Bundle from = bundles.at(image, cells, outer, inner);
                  const Point at = window.positions.point(position);
                  Leaders<T> leaders(ignores_nan);
                  window.for_each_row(at, [&](int tap, int cell) {
                    if (by_pairs) return leaders.meet_pairs(from, window.x, at.x, tap, cell);
                    leaders.meet_row(from, window.x, at.x, tap, cell);
                  });
                  bundles.at(choices, positions, outer, inner).store(position, leaders.taps);
                  bundles.at(maxima, positions, outer, inner).store(position, leaders.values);
                });
}

template <class T>
void MaxPool<T>::pick(const Context& context, const PoolShape& shape, const T* image,
                      const Choice* choices, T* output) {
  const Bundles bundles = bundles_of(shape, {image, choices, output});
  const ShortWindow window(shape.window);
  const Index cells = shape.window.input_cells();
  const Index positions = shape.window.output_cells();
  for_each_cell(context, {bundles.outer(), positions, bundles.inner()},
                [=] __device__(Index outer, Index position, Index inner) {
                  const Bundle from = bundles.at(image, cells, outer, inner);
                  const Point at = window.positions.point(position);
                  const Four<Choice> taps =
                      bundles.at(choices, positions, outer, inner).load(position);
                  Four<T> picked{};
                  window.for_each_row(at, [&](int first_tap, int first_cell) {
                    window.x.for_each_tap(at.x, [&](int tap, int cell) {
                      const Four<T> own = from.load(first_cell + cell);
#pragma unroll
                      for (int j = 0; j < bundle_lines; ++j)
                        picked.at[j] = taps.at[j] == first_tap + tap ? own.at[j] : picked.at[j];
                    });
                  });
                  bundles.at(output, positions, outer, inner).store(position, picked);
                });
}

template <class T>
void MaxPool<T>::place(const Context& context, const PoolShape& shape, const T* values,
                       const Choice* choices, T* image) {
  const Bundles bundles = bundles_of(shape, {image, choices, values});
  const ShortWindow window(shape.window);
  const Index cells = shape.window.input_cells();
  const Index positions = shape.window.output_cells();
  for_each_cell(context, {bundles.outer(), cells, bundles.inner()},
                [=] __device__(Index outer, Index cell, Index inner) {
                  const Bundle chosen = bundles.at(choices, positions, outer, inner);
                  const Bundle given = bundles.at(values, positions, outer, inner);
                  Four<T> sums{};
                  window.for_each_reader(window.cells.point(cell), [&](int position, int tap) {
                    const Four<Choice> taps = chosen.load(position);
                    const Four<T> own = given.load(position);
#pragma unroll
                    for (int j = 0; j < bundle_lines; ++j) {
                      if (taps.at[j] == tap) sums.at[j] += own.at[j];
                    }
                  });
                  bundles.at(image, cells, outer, inner).store(cell, sums);
                });
}

template struct MaxPool<float>;
template struct MaxPool<double>;

}  // namespace etch::detail::cuda
