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

/// In a row-major image, threads whose windows are two cells apart leave no gaps if they move
/// aligned pairs of cells.
template <class T>
bool suits_pairs(const PoolShape& shape, const T* image) {
  const WindowAxis& x = shape.window.axes[2];
  return !shape.channels_last && !x.adaptive && x.stride == 2 && x.dilation == 1 &&
         x.input % 2 == 0 && is_aligned(image, 2 * sizeof(T));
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

  /// The same by pairs.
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
  const bool by_pairs = suits_pairs(shape, image);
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

/// Whether the windows share no cell, and each begins where its stride does.
bool lies_in_blocks(const WindowAxis& axis) {
  return !axis.adaptive && axis.padding == 0 && axis.dilation == 1 && axis.kernel <= axis.stride;
}

/// One window's values in four channels, as they land in the cells of its block.
template <class T>
struct Placed {
  Four<T> values;
  Four<Choice> taps;  // -1 where there is no window

  /// A cell that is no tap has a negative one.
  [[nodiscard]] ETCH_DEVICE T at(int line, int tap) const {
    return tap >= 0 && taps.at[line] == tap ? values.at[line] : 0;
  }

  ETCH_DEVICE void store(const Bundle<T>& image, int cell, int tap) const {
    Four<T> own;
#pragma unroll
    for (int j = 0; j < bundle_lines; ++j) own.at[j] = at(j, tap);
    image.store(cell, own);
  }

  ETCH_DEVICE void store_pair(const Bundle<T>& image, int cell, int tap, int next_tap) const {
    auto* to = reinterpret_cast<std::byte*>(image.first + cell);
#pragma unroll
    for (int j = 0; j < bundle_lines; ++j) {
      if (j < image.spacing.count)
        store_whole(to + j * image.spacing.step, Chunk<T, 2>{at(j, tap), at(j, next_tap)});
    }
  }
};

/// A thread reads one window's choice, and writes all the cells up to the next window.
template <class T>
void place_in_blocks(const Context& context, const PoolShape& shape, bool by_pairs, const T* values,
                     const Choice* choices, T* image) {
  const Bundles bundles = bundles_of(shape, {image, choices, values});
  const ShortWindow window(shape.window);
  const Index cells = shape.window.input_cells();
  const Index positions = shape.window.output_cells();
  Window covering = shape.window;
  for (WindowAxis& axis : covering.axes) axis.output = ceil_div(axis.input, axis.stride);
  const Box blocks(covering, &WindowAxis::output);
  for_each_cell(
      context, {bundles.outer(), covering.output_cells(), bundles.inner()},
      [=] __device__(Index outer, Index block, Index inner) {
        const Point at = blocks.point(block);
        const ShortAxis& z = window.z;
        const ShortAxis& y = window.y;
        const ShortAxis& x = window.x;
        Placed<T> placed{{}, {-1, -1, -1, -1}};
        if (at.z < z.output && at.y < y.output && at.x < x.output) {
          const int position = (at.z * y.output + at.y) * x.output + at.x;
          placed = {bundles.at(values, positions, outer, inner).load(position),
                    bundles.at(choices, positions, outer, inner).load(position)};
        }
        const Bundle to = bundles.at(image, cells, outer, inner);
        const auto each_cell = [](const ShortAxis& axis, int position, const auto& f) {
          const int first = position * static_cast<int>(axis.stride.size);
#pragma unroll 1
          for (int k = 0; k < min(static_cast<int>(axis.stride.size), axis.input - first); ++k)
            f(k, first + k);
        };
        each_cell(z, at.z, [&](int i, int plane) {
          each_cell(y, at.y, [&](int j, int row) {
            const auto tap = [&](int k) {
              return j < y.kernel && k < x.kernel ? (i * y.kernel + j) * x.kernel + k : -1;
            };
            const int first = (plane * y.input + row) * x.input;
            if (by_pairs) return placed.store_pair(to, first + 2 * at.x, tap(0), tap(1));
            each_cell(x, at.x,
                      [&](int k, int column) { placed.store(to, first + column, tap(k)); });
          });
        });
      });
}

template <class T>
void MaxPool<T>::place(const Context& context, const PoolShape& shape, const T* values,
                       const Choice* choices, T* image) {
  const bool by_pairs = suits_pairs(shape, image);
  if (std::ranges::all_of(shape.window.axes, lies_in_blocks) && (shape.channels_last || by_pairs))
    return place_in_blocks(context, shape, by_pairs, values, choices, image);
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
