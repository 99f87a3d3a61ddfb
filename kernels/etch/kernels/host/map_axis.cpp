// The taps of a block of positions are worked out once, and serve many lines.
#include <algorithm>
#include <etch/kernels/host/clones.hpp>
#include <etch/kernels/host/map_axis.hpp>
#include <etch/kernels/host/parallel.hpp>

namespace etch::detail::host {
namespace {

constexpr Index block_positions = 256;
constexpr Index bundle = 512;  // neighbouring lines that are walked together

/// A longer run is summed in double.
constexpr Index short_run = 32;

/// A block of positions in a bundle of lines.
template <class T>
struct Block {
  const Taps* taps;
  Index positions;
  Index inner;
  Index width;
  T* cells;   // the start of the map's input
  T* values;  // the block's first position in the map's output
  bool transposed;
};

template <class Total, class T>
ETCH_INLINE void combine(const Taps& taps, const T* cell, Index inner, Index width, Total* total) {
  const auto first = static_cast<Total>(taps.first_weight);
  const auto other = static_cast<Total>(taps.other_weight);
#pragma omp simd
  for (Index i = 0; i < width; ++i) total[i] = first * cell[i];
  for (Index t = 1; t < taps.count; ++t) {
#pragma omp simd
    for (Index i = 0; i < width; ++i) total[i] += other * cell[t * inner + i];
  }
}

template <class T>
ETCH_INLINE void spread(const Taps& taps, T* cell, Index inner, Index width, const T* value) {
  const auto first = static_cast<T>(taps.first_weight);
  const auto other = static_cast<T>(taps.other_weight);
#pragma omp simd
  for (Index i = 0; i < width; ++i) cell[i] += first * value[i];
  for (Index t = 1; t < taps.count; ++t) {
#pragma omp simd
    for (Index i = 0; i < width; ++i) cell[t * inner + i] += other * value[i];
  }
}

template <class T>
struct MapBlock {
  template <int Bytes>
  ETCH_INLINE static void run(const Block<T>& block) {
    if (block.inner == 1) {
      walk(block, 1, 1);
    } else {
      walk(block, block.inner, block.width);
    }
  }

  ETCH_INLINE static void walk(const Block<T>& block, Index inner, Index width) {
    for (Index p = 0; p < block.positions; ++p) {
      const Taps& taps = block.taps[p];
      T* cell = block.cells + taps.first * inner;
      T* value = block.values + p * inner;
      if (block.transposed) {
        spread(taps, cell, inner, width, value);
      } else if (taps.count <= short_run) {
        combine(taps, cell, inner, width, value);
      } else {
        double totals[bundle];
        combine(taps, cell, inner, width, totals);
        std::copy_n(totals, width, value);
      }
    }
  }
};

}  // namespace

template <class T>
void map_axis(const AxisMap& map, bool transposed, Index outer, Index inner, const T* from, T* to,
              int threads) {
  const Index input = map.axis.input;
  const Index output = map.axis.output;
  T* const cells = transposed ? to : const_cast<T*>(from);
  T* const values = transposed ? const_cast<T*>(from) : to;
  const Index bundles = ceil_div(inner, bundle);
  const auto run = clones<MapBlock<T>, Block<T>>.active();
  threads = threads_for_elements(threads, outer * (input + output) * inner);

  parallel_for(threads, outer * bundles, [&](Index begin, Index end, int) {
    Taps taps[block_positions];
    for (Index position = 0; position == 0 || position < output; position += block_positions) {
      const Index positions = std::min(block_positions, output - position);
      for (Index p = 0; p < positions; ++p) taps[p] = map.taps(position + p);
      for (Index task = begin; task < end; ++task) {
        const Index line = task / bundles;
        const Index first = task % bundles * bundle;
        const Index width = std::min(bundle, inner - first);
        T* const start = cells + line * input * inner + first;
        if (transposed && position == 0) {
          const Index rows = bundles == 1 ? 1 : input;
          for (Index r = 0; r < rows; ++r)
            std::fill_n(start + r * inner, width * input / rows, T{});
        }
        run({taps, positions, inner, width, start,
             values + (line * output + position) * inner + first, transposed});
      }
    }
  });
}

template void map_axis(const AxisMap&, bool, Index, Index, const float*, float*, int);
template void map_axis(const AxisMap&, bool, Index, Index, const double*, double*, int);

}  // namespace etch::detail::host
